import { shareIdentity } from "../../data/error-identity.ts";

/** A mission cannot be recorded, or a recording cannot be read or used. */
export class CorpusError extends Error {
  override readonly name = "CorpusError";
}
shareIdentity(CorpusError, "CorpusError");
