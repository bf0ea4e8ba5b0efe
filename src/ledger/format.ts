import { pack, unpack } from "../data/pack.ts";
import { StoreError } from "./stores/store.ts";

/** Every record and log item starts with this. A change to any stored shape raises it and adds a step to `decode`. */
export const FORMAT_VERSION = 1;

export const encode = (value: unknown): Buffer => pack([FORMAT_VERSION, value]);

export function decode<T>(bytes: Uint8Array): T {
  const [version, value] = unpack<[number, T]>(bytes);
  if (version === FORMAT_VERSION) return value;
  throw new StoreError(
    `The store has a record in format ${version}, and this version reads ${FORMAT_VERSION}. Upgrade onceover.`,
  );
}
