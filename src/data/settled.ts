import type { Data } from "./data.ts";
import { footprint } from "./footprint.ts";

// A call's arguments and its answer never change, and each is measured by every pass and put in several messages and
// records. So what is worked out from a large one is kept for as long as it lives.

const LARGE_BYTES = 16_384;

export const settled = new WeakMap<object, { footprint: number; packed?: Buffer; digest?: string }>();

/** The footprint of a value that nothing will change from now on. */
export function settledFootprint(value: Data): number {
  if (typeof value !== "object" || value === null) return footprint(value);
  const known = settled.get(value);
  if (known) return known.footprint;
  const bytes = footprint(value);
  if (bytes >= LARGE_BYTES) settled.set(value, { footprint: bytes });
  return bytes;
}
