import type { Redactor } from "../../data/redactor.ts";
import type { ProgramError, Verdict } from "../../lisp/protocol.ts";
import type { Contract } from "../../lisp/signatures/contract.ts";
import type { Grants } from "../../tools/grants.ts";
import { faultIn, misfit } from "./claims.ts";
import type { Judge } from "./rehearsal.ts";
import { validated } from "./result.ts";

async function faultOf(
  played: Verdict,
  grants: Grants,
  returns: Contract,
  hasSecrets: boolean,
): Promise<ProgramError | undefined> {
  const verdict = played.kind === "return" ? await validated(played, returns, hasSecrets) : played;
  if (verdict.kind === "error") return verdict.error;
  for (const { line, column, ...claim } of played.claims ?? []) {
    const fault = faultIn(claim, grants, returns);
    if (fault) return { ...fault, line, column };
  }
  return verdict.kind === "return" && verdict.pending ? misfit(returns, verdict.value) : undefined;
}

/** Judges the rehearsal of a program that is to give `returns`. A `fail` is the program's own choice, and no fault. */
export const judgeOf =
  (grants: Grants, returns: Contract, secretsSoFar: () => Redactor): Judge =>
  async (played) => {
    const secrets = secretsSoFar();
    const fault = played && (await faultOf(played, grants, returns, secrets.isNeeded));
    return fault && { ...fault, message: secrets.failure(fault.message) };
  };
