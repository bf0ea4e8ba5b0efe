import type { Value } from "./types.ts";

/** What values and the library tell the checks. See `lisp/checks`. */
export interface Watcher {
  /** `coll` lacks `key`. Gives the value under the key's other spelling, if there is one. */
  missed(coll: Value, key: Value, hasDefault: boolean): Value | undefined;
  /** A keyword or a fraction was made into this text. */
  printed(text: string): void;
  /** The keys were put in their natural order, or the least or greatest was picked. */
  ordered(keys: readonly Value[]): void;
  /** An aggregate was given only nil. */
  aggregatedNothing(): void;
}

/** Empty between steps, and during a turn of an edition that had no checks. */
export const watch: { by: Watcher | undefined } = { by: undefined };
