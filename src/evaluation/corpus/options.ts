import type { Data } from "../../data/data.ts";
import { isDataMap } from "../../data/data.ts";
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

/**
 * Says whether a new run did as well as the recording. `agrees` is what would be said without it, and `sameWrites`
 * is the half of that which is about its writes.
 */
export type Grade = (
  run: Result & { agrees: boolean; sameWrites: boolean },
  recording: Recording,
) => boolean | Promise<boolean>;

/** How a new run's writes may differ from the recording's, and still be the same. */
export interface Leeway {
  /** The tools whose writes may come in any order. */
  unordered?: readonly string[] | undefined;
  /** By tool, the arguments that a program makes up, such as a timestamp or a memo. `a.b` names a field within one. */
  generated?: Readonly<Record<string, readonly string[]>> | undefined;
}

export interface CorpusOptions extends Leeway {
  redact?: Redact | undefined;
  grade?: Grade | undefined;
}

const isNames = (names: unknown): boolean => Array.isArray(names) && names.every((name) => typeof name === "string");

export function checkLeeway({ unordered = [], generated = {} }: Leeway): void {
  if (!isNames(unordered)) throw new TypeError("unordered must be a list of tools' names.");
  if (!isDataMap(generated) || !Object.values(generated).every(isNames))
    throw new TypeError('generated must give each tool a list of its arguments, as in { note: ["at"] }.');
}
