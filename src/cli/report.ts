import type { Outcome } from "../ledger/outcome.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { emitJson, tell } from "./terminal.ts";

/** Prints an outcome and sets the exit code for its status. */
export function report(outcome: Outcome, { json }: { json?: boolean } = {}): void {
  process.exitCode = EXIT_CODES[outcome.status];
  if (outcome.output) tell(outcome.output.trimEnd());
  if (json) emitJson(outcome);
  else if (outcome.status === "returned") emitJson(outcome.value);
  else if ("error" in outcome) tell(`${outcome.status} (${outcome.error.reason}): ${outcome.error.message}`);
  else tell("message" in outcome ? outcome.message : outcome.status);
}
