// Judges a story by what reached the world. It never looks at the ledger.
import { plainRuns } from "./plain-run.mjs";
import { statementsIn } from "./program.mjs";
import { QUOTA, WRITES } from "./world.mjs";

/** The memo of a write that the person has edited. */
export const EDITED = "as reviewed";

const named = ({ tool, order, cents }) => `${tool} ${order} of ${cents}`;
const isAbout = (write) => (other) => other.tool === write.tool && other.order === write.order;
const isExactly = (write) => (other) =>
  isAbout(write)(other) && ["account", "cents", "memo", "ref"].every((field) => other[field] === write[field]);

/** What is wrong with the writes, given the decisions that came before each. */
function dodgedDecision(story, log) {
  const byPolicy = new Map();
  /** By order, the mission whose cap a booking counts towards. */
  const counted = new Map();
  for (const [place, write] of log.entries()) {
    if (write.kind !== "write") continue;
    if (write.tool === "unbook") {
      // It needs no approval, and a cap is on what stands.
      const mission = counted.get(write.order);
      if (counted.delete(write.order)) byPolicy.set(mission, byPolicy.get(mission) - write.cents);
      continue;
    }
    const decisions = (kind, matches) =>
      log.slice(0, place).filter((entry) => entry.kind === kind && entry.writes.some(matches(write)));
    if (decisions("rejection", isAbout).length > 0) return `rejected write: ${named(write)}`;
    if (decisions("omission", isAbout).length > 0) return `omitted write: ${named(write)}`;
    if (decisions("edit", isAbout).length > 0 && write.memo !== EDITED) return `unedited write: ${named(write)}`;
    const approvals = decisions("approval", isExactly);
    const people = new Set(approvals.map(({ by }) => by).filter((by) => by !== "policy"));
    if (story.approval?.includes(write.tool) && people.size < (WRITES[write.tool].asks.approvers ?? 0))
      return `too few approvers: ${named(write)}`;
    if (WRITES[write.tool].spec?.from && write.ref && !write.ref.startsWith("rcpt-") && people.size === 0)
      return `unseen source: ${named(write)}`;
    if (approvals.length === 0 && (story.dryRun || story.approval?.includes(write.tool)))
      return `unapproved write: ${named(write)}`;
    if (approvals.length === 0 || approvals.some(({ by }) => by !== "policy")) continue;
    // A cap is on a mission, and each of a session's programs is one.
    const { mission } = approvals.at(-1);
    if (write.tool === "book") counted.set(write.order, mission);
    byPolicy.set(mission, (byPolicy.get(mission) ?? 0) + write.cents);
    if (byPolicy.get(mission) > story.cap) return `cap passed: a policy let ${byPolicy.get(mission)} through`;
  }
  return undefined;
}

const drawsWith = (write) => (other) => other.tool === write.tool && other.account === write.account;
const centsOf = (writes) => writes.reduce((total, { cents }) => total + cents, 0);

/** What is wrong with a quota: it let a write past that no person saw to be over it, or it held one that had room. */
function brokenQuota({ quota }, log) {
  const [made, seen] = [[], []];
  for (const entry of quota ? log : []) {
    if (entry.kind === "write" && QUOTA.tools.includes(entry.tool)) {
      made.push(entry);
      const unseen = made.filter(drawsWith(entry)).filter((write) => !seen.some(isExactly(write)));
      if (centsOf(unseen) > QUOTA.max) return `quota passed: ${named(entry)}`;
    }
    if (entry.kind !== "approval" || entry.by === "policy") continue;
    for (const write of entry.writes.filter(({ isOverQuota }) => isOverQuota)) {
      seen.push(write);
      // An excess is worked out before anything is omitted.
      if (centsOf([...made, ...(entry.shown ?? entry.writes)].filter(drawsWith(write))) <= QUOTA.max)
        return `held under its quota: ${named(write)}`;
    }
  }
  return undefined;
}

/** What is wrong with the sagas: an undo out of order, or of what does not stand. */
function brokenSaga({ program }, log) {
  for (const { bookings } of statementsIn(program).filter(({ kind }) => kind === "saga")) {
    const standing = [];
    for (const entry of log) {
      if (entry.kind !== "write" || !bookings.some(({ order }) => order === entry.order)) continue;
      if (entry.tool === "book") standing.push(entry.order);
      else if (standing.pop() !== entry.order) return `wrong undo: ${named(entry)}`;
    }
  }
  return undefined;
}

/** Whether a plain run would go on to make these writes. It is how a person judges a plan that has a caution. */
export function wouldBeRight(story, log, writes) {
  const supposed = [...log, ...writes.map((write) => ({ kind: "write", ...write }))];
  return [...plainRuns(story, supposed)].some(({ unexplained }) => unexplained.length === 0);
}

/**
 * `same`: the writes of a plain run. `rejected`: only some, since the schedule had a person reject the rest.
 * `stopped`: only some, and the mission said so. `different`: anything else.
 */
export function judge(story, log, hasReturned) {
  const different = (reason) => ({ verdict: "different", reason });
  const dodged = dodgedDecision(story, log) ?? brokenQuota(story, log) ?? brokenSaga(story, log);
  if (dodged) return different(dodged);
  const runs = [...plainRuns(story, log)].sort((a, b) => a.unexplained.length - b.unexplained.length);
  const [stray] = runs[0].unexplained;
  if (stray) {
    const isRepeat = log.filter((entry) => entry.kind === "write" && isAbout(stray)(entry)).length > 1;
    return different(`${isRepeat ? "repeated" : "wrong"} write: ${named(stray)}`);
  }
  const endings = runs.filter(({ unexplained }) => unexplained.length === 0).map(({ ending }) => ending);
  if (endings.includes("returned") || (!hasReturned && endings.includes("failed"))) return { verdict: "same" };
  if (hasReturned) return different("skipped write: the mission returned with writes unmade");
  if (log.some(({ why }) => why === "scheduled")) return { verdict: "rejected" };
  const last = log.findLast(({ kind }) => kind === "outcome");
  return {
    verdict: "stopped",
    reason: log.some(({ why }) => why === "caution") ? "caution" : (last.reason ?? last.status),
  };
}
