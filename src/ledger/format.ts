import { pack, unpack } from "../data/pack.ts";
import { StoreError } from "./stores/store.ts";

/**
 * Every record and log item starts with the oldest format that can hold it, so that an earlier version refuses only
 * what it would misread.
 */
export const Format = { first: 1, sharedHistory: 2, third: 3 } as const;
const NEWEST = Format.third;

export const encode = (value: unknown, format: number = Format.first): Buffer => pack([format, value]);

export function decode<T>(bytes: Uint8Array): T {
  const [version, value] = unpack<[number, T]>(bytes);
  if (version <= NEWEST) return value;
  throw new StoreError(
    `The store has a record in format ${version}, and this version reads up to ${NEWEST}. Upgrade onceover.`,
  );
}
