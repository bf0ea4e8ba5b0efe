import { toData } from "../../data/convert.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Plan } from "../../ledger/plans.ts";
import type { Cancellation } from "../../supervisors/cancellation.ts";
import { messageOf } from "../../tools/call.ts";
import { withDeadline } from "../../tools/deadline.ts";
import type { Run } from "../frame.ts";
import type { PlanPolicy, PolicyDecision } from "../host.ts";
import { decide } from "./decide.ts";
import { earlierWrites, needsAPerson } from "./plan.ts";
import { isPolicy } from "./rereads.ts";

/** A world that never holds still would otherwise be planned for without end. */
const MOST_STALE_PLANS = 3;

const SPLIT_ADVICE = "If the program first tests that result, as with `when`, each write gets a plan of its own.";

export function checkPolicies(policies: Record<string, PlanPolicy> = {}): Record<string, PlanPolicy> {
  const isValid = typeof policies === "object" && Object.values(policies).every((one) => typeof one === "function");
  if (isValid) return policies;
  throw new TypeError("policies must be an object of functions, as in { small: (plan) => … }.");
}

function decisionFor(ruling: PolicyDecision): {
  state: "approved" | "rejected";
  note?: string;
  resume?: boolean | undefined;
} {
  if (ruling === "approve") return { state: "approved" };
  if (ruling === "reject") return { state: "rejected" };
  if (typeof ruling.reject === "string") return { state: "rejected", note: ruling.reject, resume: ruling.resume };
  throw new TypeError('A policy gives "approve", "reject", { reject: why } or nothing.');
}

/** A model can reword what a person rejected, omitted or edited, so only a person can approve that tool again. */
function mayDodgeARejection({ writes }: Plan, { decisions }: Journal): boolean {
  const refused = decisions.flatMap(({ by, refusal, writes: texts, terms = [] }) => {
    if (refusal !== undefined) return isPolicy(by) ? [] : texts;
    return terms.filter((term) => term.omittedBy ?? term.edit).map(({ index }) => texts[index]);
  });
  const openings = new Set(writes.map(({ tool }) => `[${JSON.stringify(tool)},`));
  return [...openings].some((opening) => refused.some((text) => text.startsWith(opening)));
}

/**
 * Asks the runtime's policies in order, and records the first ruling. A policy that fails might have rejected the
 * plan, so none after it is asked. Gives whether the plan is now decided.
 */
export async function review(
  { host, caller, limits, known, journal }: Pick<Run, "host" | "caller" | "limits" | "known"> & { journal: Journal },
  plan: Plan,
  stalePlans: number,
  within: Cancellation,
): Promise<boolean> {
  if (stalePlans >= MOST_STALE_PLANS) return false;
  for (const [name, policy] of Object.entries(host.policies)) {
    const warn = (why: string): void =>
      process.emitWarning(`The policy ${name} left ${plan.id} to a person: ${why}`, "OnceoverPolicy");
    try {
      // A cap must hold for the whole mission, however many stages its program splits its writes into.
      const shown = { ...plan, writes: [...earlierWrites(journal, known), ...plan.writes] };
      const ask = () => policy(toData(shown) as unknown as Plan, caller);
      const ruling = await withDeadline(ask, { caller, clock: host.clock, timeoutMs: limits.toolTimeoutMs, within });
      if (ruling === undefined || ruling === null) continue;
      const { state, ...decision } = decisionFor(ruling);
      // A plan shows its cautions and its approvers, but nothing in it says that a reference also needs a person.
      const referring = state === "approved" && plan.writes.find(({ references }) => references);
      if (referring)
        warn(`${referring.tool} is given the result of an earlier write, which no policy can see. ${SPLIT_ADVICE}`);
      if (state === "approved" && (needsAPerson(plan) || mayDodgeARejection(plan, journal))) continue;
      await decide(host.database, plan.id, state, { ...decision, by: `policy:${name}`, revision: 0 });
      return true;
    } catch (error) {
      warn(messageOf(error));
      return false;
    }
  }
  return false;
}
