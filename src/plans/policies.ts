import type { Caller } from "../callables/tool.ts";
import { toData } from "../data/convert.ts";
import { withDeadline } from "../missions/deadline.ts";
import type { Run } from "../missions/frame.ts";
import { messageOf } from "../missions/invoke.ts";
import { decide } from "./decide.ts";
import type { Plan } from "./plan.ts";

export type Ruling = "approve" | "reject" | { reject: string; resume?: boolean | undefined };

/** Rules on a new plan, or gives nothing to leave it to the next policy, and in the end to a person. */
export type PlanPolicy = (plan: Plan, caller: Caller) => Ruling | undefined | null | Promise<Ruling | undefined | null>;

/** A world that never holds still would otherwise be planned for without end. */
const MOST_STALE_PLANS = 3;

export function checkPolicies(policies: Record<string, PlanPolicy> = {}): Record<string, PlanPolicy> {
  const isValid = typeof policies === "object" && Object.values(policies).every((one) => typeof one === "function");
  if (isValid) return policies;
  throw new TypeError("policies must be an object of functions, as in { small: (plan) => … }.");
}

function decisionFor(ruling: Ruling): { state: "approved" | "rejected"; note?: string; resume?: boolean | undefined } {
  if (ruling === "approve") return { state: "approved" };
  if (ruling === "reject") return { state: "rejected" };
  if (typeof ruling.reject === "string") return { state: "rejected", note: ruling.reject, resume: ruling.resume };
  throw new TypeError('A policy gives "approve", "reject", { reject: why } or nothing.');
}

/**
 * Asks the runtime's policies in order, and records the first ruling. A policy that fails might have rejected the
 * plan, so none after it is asked. Gives whether the plan is now decided.
 */
export async function review({ host, caller, limits }: Run, plan: Plan, stalePlans: number): Promise<boolean> {
  if (stalePlans >= MOST_STALE_PLANS) return false;
  for (const [name, policy] of Object.entries(host.policies)) {
    try {
      const ask = () => policy(toData(plan) as unknown as Plan, caller);
      const ruling = await withDeadline(ask, { caller, timeoutMs: limits.toolTimeoutMs, within: host.cancellation });
      if (ruling === undefined || ruling === null) continue;
      const { state, ...decision } = decisionFor(ruling);
      await decide(host.database, plan.id, state, { ...decision, by: `policy:${name}` });
      return true;
    } catch (error) {
      process.emitWarning(`The policy ${name} left ${plan.id} to a person: ${messageOf(error)}`, "OnceoverPolicy");
      return false;
    }
  }
  return false;
}
