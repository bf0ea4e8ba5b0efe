import { shareIdentity } from "../data/error-identity.ts";
import type { Outcome } from "../ledger/outcome.ts";

/** Thrown by `run` for any outcome but `returned`, and by `submit` for a mission that is refused. */
export class MissionError extends Error {
  override readonly name = "MissionError";
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    const detail =
      "error" in outcome ? `: ${outcome.error.message}` : "message" in outcome ? `: ${outcome.message}` : ".";
    const waits = "is waiting. A worker goes on with it, and `wait` gives its outcome.";
    super(
      `The mission ${outcome.mission} ${outcome.status === "waiting" ? waits : `ended as ${outcome.status}${detail}`}`,
    );
    this.outcome = outcome;
  }
}
shareIdentity(MissionError, "MissionError");
