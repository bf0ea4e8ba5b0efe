import { shareIdentity } from "../../data/error-identity.ts";

export class PlanError extends Error {
  override readonly name = "PlanError";
  /** The indexes of the writes that the decision must keep or omit. */
  readonly undecided: number[];

  constructor(message: string, undecided: number[] = []) {
    super(message);
    this.undecided = undecided;
  }
}
shareIdentity(PlanError, "PlanError");
