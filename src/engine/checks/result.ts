import type { ProgramError, Verdict } from "../../lisp/protocol.ts";
import { type Contract, check } from "../../lisp/signatures/contract.ts";
import { typeText } from "../../lisp/signatures/type.ts";
import { unquoted } from "../../tools/call.ts";

export const hasFailed = (verdict: Verdict): verdict is Verdict & { error: ProgramError } => "error" in verdict;

/** A result that does not fit the signature fails its turn. One that holds pending values is checked when applied. */
export async function validated(verdict: Verdict, returns: Contract | undefined, hasSecrets = false): Promise<Verdict> {
  if (!returns || hasFailed(verdict) || verdict.kind === "halted" || verdict.pending) return verdict;
  const checked = await check(returns, verdict.value, "result");
  if (checked.ok) return { ...verdict, value: checked.data };
  const problems = hasSecrets ? unquoted(checked.message, verdict.value, returns) : checked.message;
  const message = `The value does not fit ${typeText(returns.type).slice(0, 600)}: ${problems}.`;
  return { kind: "error", error: { reason: "invalid-return", message }, output: verdict.output };
}
