// Whoever decides plans, picks a vote's winner and ends doubts. The person trusts the runtime: they approve whatever
// they are shown, unless the schedule has them reject it, they have rejected it before, or it carries a caution.
import { wouldBeRight } from "./oracle.mjs";

const BY = "person";

export const writesOf = (plan) => plan.writes.map(({ tool, args }) => ({ tool, ...args }));

/** The world moves on while the person thinks. Gives the rejection that is due, if one is. */
function think({ due, world }) {
  const events = due("review");
  const rejection = events.find(({ kind }) => kind === "rejection");
  if (!rejection) for (const event of events) world.change(event);
  return rejection;
}

/** Gives the call that carries out the decision. Making it again resumes the mission. */
export function review(run, plan) {
  const { story, world } = run;
  const writes = writesOf(plan);
  const reject = (why, resume = false) => {
    world.record({ kind: "rejection", why, resume, writes });
    return (runtime) => runtime.plans.reject(plan.id, { by: BY, resume });
  };
  const rejected = world.log.flatMap((entry) => (entry.kind === "rejection" ? entry.writes : []));
  if (writes.some(({ tool, order }) => rejected.some((write) => write.tool === tool && write.order === order)))
    return reject("again");
  if (plan.caution || plan.writes.some(({ caution }) => caution)) {
    if (!wouldBeRight(story, world.log, writes)) return reject("caution");
    if (plan.caution) world.record({ kind: "accepted-changes" });
  }
  const rejection = think(run);
  if (rejection) return reject("scheduled", rejection.resume);
  world.record({ kind: "approval", by: BY, writes });
  return (runtime) => runtime.plans.apply(plan.id, { by: BY });
}

/** Picks the first candidate's group, whose program is the story's. Gives undefined if that candidate failed. */
export function pick(run, { mission, groups }) {
  const group = groups.findIndex(({ candidates }) => candidates.includes(0));
  if (group < 0) return undefined;
  think(run);
  run.world.record({ kind: "pick" });
  return (runtime) => runtime.votes.pick(mission, group, { by: BY, tenant: run.tenant });
}

/** Asks the service about each write in doubt, and rules as it says. */
export async function resolveDoubts({ world, host }, rows) {
  for (const { id } of rows) {
    const row = await host.runtime.ledger.get(id);
    if (row.state === "in-doubt") await host.runtime.ledger.resolve(id, world.finding(row.idempotencyKey), { by: BY });
  }
}

/** Approves a plan within the story's cap, and leaves any other to the person. It heeds no caution. */
export function policy({ story, world }, plan) {
  const writes = writesOf(plan);
  if (!story.cap || writes.reduce((total, { cents }) => total + cents, 0) > story.cap) return undefined;
  world.record({ kind: "approval", by: "policy", writes });
  return "approve";
}
