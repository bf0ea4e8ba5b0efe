import { DataError } from "../data/convert.ts";
import { type Ending, runtimeFailure, Stop, subjectFailure } from "../ledger/outcome.ts";
import { StoreError } from "../ledger/stores/store.ts";
import { Escalation } from "../supervisors/supervisor.ts";
import { messageOf } from "../tools/call.ts";

/** How a mission, or a candidate, ends when this is thrown. */
export function endingOf(error: unknown): Ending {
  if (error instanceof Stop) return error.ending;
  if (error instanceof DataError) return subjectFailure("invalid-input", error.message);
  const reason =
    error instanceof StoreError
      ? "store-unavailable"
      : error instanceof Escalation
        ? "sandbox-unavailable"
        : "internal-error";
  return runtimeFailure(reason, messageOf(error));
}

/** Whether this can only be a fault in our own code. */
export function isFault(error: unknown): boolean {
  const ending = endingOf(error);
  return ending.status === "runtime-failure" && ending.error.reason === "internal-error";
}
