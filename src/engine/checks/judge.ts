import type { Redactor } from "../../data/redactor.ts";
import type { Contract } from "../../lisp/signatures/contract.ts";
import type { Judge } from "./rehearsal.ts";
import { validated } from "./result.ts";

/** Judges the rehearsal of a program that is to give `returns`. A `fail` is the program's own choice, and no fault. */
export const judgeOf =
  (returns: Contract, secrets: () => Redactor): Judge =>
  async (played) => {
    const verdict = played?.kind === "return" ? await validated(played, returns, secrets().isNeeded) : played;
    return verdict?.kind === "error"
      ? { ...verdict.error, message: secrets().failure(verdict.error.message) }
      : undefined;
  };
