import type { Data } from "../../data/data.ts";
import type { Decision } from "../../ledger/entries.ts";
import type { Caution, Review } from "../../ledger/outcome.ts";
import { argumentsFor, copyOf } from "../../tools/call.ts";
import { withDeadline } from "../../tools/deadline.ts";
import { approvalRule, type Summary } from "../../tools/review.ts";
import type { Run } from "../frame.ts";
import type { Asked } from "./partial-calls.ts";

// What a tool's own rules say about one of its writes.

export type Made = { tool: string; args: Data };
export type Asker = Pick<Run, "caller" | "limits" | "cancellation" | "clock">;

/** A predicate that throws, or gives no answer in time, means hold. `others` is called only if it looks at them. */
export async function needsApproval(call: Asked, others: () => Made[], asker: Asker): Promise<boolean> {
  const { when } = approvalRule(call.tool.spec.approval);
  if (typeof when !== "function") return Boolean(when);
  const { caller, limits, cancellation, clock } = asker;
  let listed: Made[] | undefined;
  const mission = {
    ...caller,
    get writes() {
      listed ??= others();
      return listed;
    },
  };
  const deadline = { caller, clock, timeoutMs: limits.toolTimeoutMs, within: cancellation };
  cancellation.throwIfCancelled();
  try {
    return Boolean(await withDeadline(() => when(argumentsFor(call), mission), deadline));
  } catch {
    cancellation.throwIfCancelled();
    return true;
  }
}

/** A summary that fails is left out. The arguments are shown in any case. */
function summarise(call: Asked): Summary | undefined {
  try {
    const said = call.tool.spec.summary?.(call.unknowns ? copyOf(call.unknowns.shown) : argumentsFor(call));
    const { text, amount, currency }: Partial<Summary> = typeof said === "string" ? { text: said } : (said ?? {});
    if (typeof text !== "string") return undefined;
    const isAmount = typeof amount === "string" ? /^-?\d+(\.\d+)?$/.test(amount) : Number.isFinite(Number(amount));
    const hasAmount = isAmount && typeof amount !== "object";
    return { text, ...(hasAmount && { amount }), ...(typeof currency === "string" && { currency }) };
  } catch {
    return undefined;
  }
}

export function reviewOf(call: Asked, needsApproval: boolean): Pick<Review, "summary" | "approvers" | "expiresMs"> {
  const { approvers = 1, expiresMs } = needsApproval ? approvalRule(call.tool.spec.approval) : {};
  return { summary: summarise(call), approvers: approvers > 1 ? approvers : undefined, expiresMs };
}

/** Whether a decision has enough approvers for a write that needs approval. A vote has none. */
export const suffices = ({ plan, approvers = 1 }: Decision, { tool }: Asked): boolean =>
  plan !== undefined && approvers >= (approvalRule(tool.spec.approval).approvers ?? 1);

/** A reviewer is given every reason, under the first. */
export function combined(...given: (Caution | undefined)[]): Caution | undefined {
  const cautions = given.filter((caution) => caution !== undefined);
  return cautions[0] && { ...cautions[0], message: cautions.map(({ message }) => message).join(" ") };
}
