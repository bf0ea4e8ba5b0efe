import type { Data } from "./data.ts";
import { footprint } from "./footprint.ts";

// A call's arguments and its answer never change, and each is measured by every pass and put in several messages and
// records. So what is worked out from a large one is kept for as long as it lives.

const LARGE_BYTES = 16_384;

export const settled = new WeakMap<object, { footprint: number; packed?: Buffer; digest?: string }>();

export function settle(value: Data, bytes: number): number {
  if (bytes >= LARGE_BYTES && typeof value === "object" && value !== null) settled.set(value, { footprint: bytes });
  return bytes;
}

/** The footprint of a value that nothing will change from now on. */
export const settledFootprint = (value: Data): number =>
  settled.get(value as object)?.footprint ?? settle(value, footprint(value));
