import { VirtualClock } from "./clock.mjs";
import { agentsFor, DRIVERS } from "./drivers.mjs";
import { SimulatedHost } from "./host.mjs";
import { modelFor } from "./model.mjs";
import { judge } from "./oracle.mjs";
import { pick, policy, resolveDoubts, review } from "./person.mjs";
import { scheduleOf } from "./schedule.mjs";
import { MemoryStore } from "./store.mjs";
import { toolsFor, World } from "./world.mjs";

const LEASE_MS = 60_000;
/** More than a schedule has events, so that a mission which can get through does. */
const RETRIES = 5;
const MOST_STEPS = 80;
const HUNG_MS = 30_000;

/** A story's own clock stands still while it waits, so a wait for a timer would never end. */
function unlessHung(work) {
  let timer;
  const hung = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error("The runtime gave no outcome.")), HUNG_MS);
  });
  return Promise.race([work, hung]).finally(() => clearTimeout(timer));
}

/** Makes one call of the runtime. If the host loses its store meanwhile, mends that and gives undefined. */
async function step(run, call) {
  const { world, clock, host, library } = run;
  const outcome = await unlessHung(call(host.runtime)).catch((error) => {
    if (!(host.cut && error instanceof library.StoreError)) throw error;
  });
  await Promise.all(world.late);
  if (outcome) {
    const { status, error, plan } = outcome;
    const caution = plan?.caution ?? plan?.writes.find((write) => write.caution)?.caution;
    world.record({ kind: "outcome", status, reason: error?.reason, message: error?.message, caution });
  }
  const { cut } = host;
  if (cut?.kind === "crash") run.host = run.startHost();
  else if (cut) await host.reconnect();
  clock.advance(cut ? LEASE_MS + 1 : 1000);
  return cut ? undefined : outcome;
}

/** Sends the signal that a mission waits for, or else lets its time come. */
async function endWait(run, { mission, signal: name, until }) {
  const { world, clock, tenant } = run;
  if (name === undefined) {
    clock.advance(Math.max(0, until - clock.wall()));
    return world.record({ kind: "slept" });
  }
  const data = `data-${name}`;
  world.record({ kind: "signal", name, data });
  await step(run, (runtime) => runtime.signal(mission, name, data, { id: name, tenant }).then(() => undefined));
}

/** Does what a mission's caller would do about each outcome, until there is nothing left to do. Gives the last status. */
async function finish(run, job) {
  let { dryRun } = run.story;
  const start = (runtime) => job.start(runtime, { dryRun });
  let [call, retries, doubts] = [start, 0, 0];
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    const outcome = await step(run, call);
    switch (outcome?.status) {
      case undefined:
        call = start;
        break;
      case "returned":
      case "cancelled":
        return outcome.status;
      case "planned":
        dryRun = undefined;
        call = await review(run, outcome.plan);
        break;
      case "waiting":
        await endWait(run, outcome);
        call = start;
        break;
      case "diverged":
        call = pick(run, outcome);
        call.isOnce = true;
        break;
      case "in-doubt":
        // The tool's own means come first, and `reconcile` is believed only once the call's timeout has passed.
        run.clock.advance(LEASE_MS);
        if (doubts++ % 2 === 1) await step(run, () => resolveDoubts(run, outcome.rows));
        if (call.isOnce) call = start;
        break;
      default:
        if (job.isAbandoned && outcome.error.reason === "type-error") return "returned";
        if (retries++ === RETRIES) return outcome.status;
        if (outcome.error.reason !== "refresh-failed" || call.isOnce) call = start;
    }
  }
  throw new Error(`The mission had not ended after ${MOST_STEPS} steps.`);
}

/** `exports` are the package's, from its source or from any build. Many stories can be run at once. */
export async function startSimulator(exports) {
  // The package does not export this class, but throws one for a store that has no name.
  const StoreError = (await exports.createRuntime({ store: "" }).catch((error) => error)).constructor;
  const library = { ...exports, StoreError };
  const runs = new Map();
  const runOf = ({ tenant }) => runs.get(tenant);
  const shared = await library.createRuntime({
    tools: toolsFor(library, runOf),
    agents: agentsFor(library),
    policies: { cap: (plan, caller) => policy(runOf(caller), plan) },
    limits: { leaseMs: LEASE_MS, turns: 5 },
    sandboxes: 1,
  });
  let count = 0;

  async function play(story) {
    const [clock, due] = [new VirtualClock(), scheduleOf(story.events)];
    const run = { story, library, clock, due, tenant: `story-${count++}`, store: new MemoryStore(clock), onEnd: [] };
    let attempts = 0;
    run.newSeed = () => `${story.seed} ${attempts++}`;
    run.world = new World(run);
    run.models = { main: modelFor(run) };
    run.startHost = () => new SimulatedHost(shared, run);
    run.host = run.startHost();
    runs.set(run.tenant, run);
    const { log } = run.world;
    try {
      let status = "returned";
      for (const job of DRIVERS[story.driver].jobs(run)) if (status === "returned") status = await finish(run, job);
      return { log, ...judge(story, log, status === "returned") };
    } catch (error) {
      return { log, verdict: "different", reason: `error: ${error.stack}` };
    } finally {
      for (const end of run.onEnd) await end();
      runs.delete(run.tenant);
    }
  }

  return { play, close: () => shared.close() };
}
