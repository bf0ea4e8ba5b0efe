import type { Data } from "../../data/data.ts";
import type { Recording } from "./recording.ts";

/**
 * Sees a recording before it is written. `hide` makes a secret of a value, which is then replaced wherever it was
 * copied. The hook may also change the recording, or give another.
 */
export type Redact = (
  recording: Recording,
  hide: (value: unknown) => void,
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only hides returns nothing
) => Recording | undefined | void | Promise<Recording | undefined | void>;

/** What a mission came to. */
export interface Result {
  ending: Recording["ending"];
  writes: { tool: string; args: Data }[];
}

/** Says whether a new run did as well as the recording. `agrees` is what would be said without it. */
export type Grade = (run: Result & { agrees: boolean }, recording: Recording) => boolean | Promise<boolean>;

export interface CorpusOptions {
  redact?: Redact | undefined;
  grade?: Grade | undefined;
}
