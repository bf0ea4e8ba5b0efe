// Whoever decides plans, picks a vote's winner and ends doubts. The person trusts the runtime: they approve whatever
// they are shown, unless the schedule has them reject it, they have rejected it before, or it carries a caution.
import { setImmediate as tick } from "node:timers/promises";
import { wouldBeRight } from "./oracle.mjs";

const BY = "person";

const isOverQuota = (caution) => caution?.reason === "over-quota";

/** An excess is no sign of a wrong write, unless its message tells of something else first. */
const isSuspect = ({ caution }) => caution && !(isOverQuota(caution) && /^tool\/\w+ would bring/.test(caution.message));

export const writesOf = (plan) =>
  plan.writes.map(({ tool, args, caution }) => ({ tool, ...args, ...(isOverQuota(caution) && { isOverQuota: true }) }));

/** The world moves on while the person thinks. Gives the rejection that is due, if one is. */
function think({ due, world }) {
  const events = due("review");
  for (const event of events) if (event.kind === "outside-change") world.change(event);
  return events.find(({ kind }) => kind === "rejection");
}

/** Gives the call that carries out the decision. Making it again resumes the mission. */
export async function review(run, plan) {
  const { story, world, host } = run;
  const apply = (runtime) => runtime.plans.apply(plan.id, { by: BY });
  // A plan that is applied again gives the plan that it led to, which a policy may have approved.
  if ((await host.runtime.plans.get(plan.id)).state !== "pending") return apply;
  const writes = writesOf(plan);
  const reject = (why, resume = false) => {
    world.record({ kind: "rejection", why, resume, writes });
    return (runtime) => runtime.plans.reject(plan.id, { by: BY, resume });
  };
  const rejected = world.log.flatMap((entry) => (entry.kind === "rejection" ? entry.writes : []));
  if (writes.some(({ tool, order }) => rejected.some((write) => write.tool === tool && write.order === order)))
    return reject("again");
  if (plan.caution || plan.writes.some(isSuspect)) {
    if (!wouldBeRight(story, world.log, writes)) return reject("caution");
    if (plan.caution) world.record({ kind: "accepted-changes" });
  }
  const rejection = think(run);
  if (rejection) return reject("scheduled", rejection.resume);
  world.record({ kind: "approval", by: BY, writes });
  return apply;
}

/** Every candidate's program is right, so any group will do. */
export function pick(run, { mission }) {
  think(run);
  run.world.record({ kind: "pick" });
  return (runtime) => runtime.votes.pick(mission, 0, { by: BY, tenant: run.tenant });
}

/** Asks the service about each write in doubt, and rules as it says. */
export async function resolveDoubts({ world, host }, rows) {
  // A call that has answered late is still being settled.
  await tick();
  for (const { id } of rows) {
    const row = await host.runtime.ledger.get(id);
    if (row.state === "in-doubt") await host.runtime.ledger.resolve(id, world.finding(row.idempotencyKey), { by: BY });
  }
}

/** Approves a plan within the story's cap, and leaves any other to the person. It heeds no caution. */
export function policy({ story, world }, plan) {
  const writes = writesOf(plan);
  if (!story.cap || writes.reduce((total, { cents }) => total + cents, 0) > story.cap) return undefined;
  world.record({ kind: "approval", by: "policy", mission: plan.mission, writes });
  return "approve";
}
