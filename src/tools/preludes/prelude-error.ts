import { shareIdentity } from "../../data/error-identity.ts";

/** A fault in a prelude, with its place. */
export class PreludeError extends Error {
  override readonly name = "PreludeError";
}
shareIdentity(PreludeError, "PreludeError");
