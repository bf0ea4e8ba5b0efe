// Whoever decides plans, picks a vote's winner and ends doubts. The person trusts the runtime: they approve whatever
// they are shown, unless the schedule has them reject it, they have rejected it before, or it carries a caution.
import { setImmediate as tick } from "node:timers/promises";
import { EDITED, wouldBeRight } from "./oracle.mjs";
import { receiptOf } from "./world.mjs";

const BY = "person";

const isOverQuota = (caution) => caution?.reason === "over-quota";

/** An excess or a value's source is no sign of a wrong write, unless its message tells of something else first. */
const isSuspect = ({ caution }) =>
  caution && !/^(tool\/\w+ would bring|Its ref is not|It shares an id|It may be a write that)/.test(caution.message);

/** A reference is read as the receipt that it will be. */
export const writesOf = ({ writes }) =>
  writes.map(({ tool, args, caution, references }) => ({
    tool,
    ...args,
    ...(references && { ref: receiptOf({ ...writes[args.ref.$pending], ...writes[args.ref.$pending].args }) }),
    ...(isOverQuota(caution) && { isOverQuota: true }),
  }));

/** Omits or edits the write that the story names, and any that the person has treated so before. */
function amend({ story: { amends }, world }, plan, writes) {
  const earlier = world.log.flatMap((entry) => (entry.kind === amends?.how ? entry.writes : []));
  const isChosen = ({ tool, order }, index) =>
    earlier.length > 0
      ? earlier.some((write) => write.tool === tool && write.order === order)
      : index === amends?.which % writes.length;
  const chosen = [...writes.keys()].filter((index) => isChosen(writes[index], index) || plan.writes[index].omitted);
  if (chosen.length === 0) return {};
  if (amends.how === "edit") {
    for (const index of chosen) writes[index].memo = EDITED;
    world.record({ kind: "edit", writes: chosen.map((index) => writes[index]) });
    return { edit: Object.fromEntries(chosen.map((index) => [index, { memo: EDITED }])) };
  }
  const omitted = new Set(chosen);
  for (const [index, { args }] of plan.writes.entries()) if (omitted.has(args.ref?.$pending)) omitted.add(index);
  world.record({ kind: "omission", writes: [...omitted].map((index) => writes[index]) });
  return { omit: chosen, keep: [...writes.keys()].filter((index) => !omitted.has(index)) };
}

/** The world moves on while the person thinks. Gives the rejection that is due, if one is. */
function think({ due, world }) {
  const events = due("review");
  for (const event of events) if (event.kind === "outside-change") world.change(event);
  return events.find(({ kind }) => kind === "rejection");
}

/** Gives the call that carries out the decision. Making it again resumes the mission. */
export async function review(run, { id }) {
  const { story, world, host, clock } = run;
  const plan = await host.runtime.plans.get(id);
  const apply = (runtime) => runtime.plans.apply(plan.id, { by: BY });
  // A plan that is applied again gives the plan that it led to, which a policy may have approved.
  if (plan.state !== "pending") return apply;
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
  if (story.dawdles && plan.expiresAt) {
    clock.advance(plan.expiresAt - clock.wall());
    world.record({ kind: "rejection", why: "scheduled", writes });
    return apply;
  }
  const by = plan.approvals?.some((approval) => approval.by === BY) ? "second person" : BY;
  const parts = amend(run, plan, writes);
  world.record({
    kind: "approval",
    by,
    shown: writes,
    writes: writes.filter((_, index) => !parts.omit || parts.keep.includes(index)),
  });
  return (runtime) => runtime.plans.apply(id, { by, ...parts });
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
  // Were this heeded, the oracle would find writes that nobody approved.
  if (story.cap && plan.writes.some(({ references }) => references)) return "approve";
  const writes = writesOf(plan);
  if (!story.cap || writes.reduce((total, { cents }) => total + cents, 0) > story.cap) return undefined;
  world.record({ kind: "approval", by: "policy", mission: plan.mission, writes });
  return "approve";
}
