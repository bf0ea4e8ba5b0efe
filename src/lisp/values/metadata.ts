import type { Value } from "./types.ts";

// Metadata lies beside a value, keyed by its object, so values that have none cost nothing.
let attached: WeakMap<object, Value> | undefined;

export const metaOf = (value: Value): Value => attached?.get(value as object) ?? null;

/** `fresh` must be an object that no program has seen yet. */
export function attach<T extends Value>(fresh: T, meta: Value): T {
  attached ??= new WeakMap();
  attached.set(fresh as object, meta);
  return fresh;
}

/** An updated collection keeps the metadata of the one that it was made from. */
export function inheriting(original: Value, updated: Value): Value {
  if (attached === undefined) return updated;
  const meta = metaOf(original);
  return meta === null ? updated : attach(updated, meta);
}
