import { isDataMap } from "../data/data.ts";
import type { Need } from "../data/need.ts";
import { Packed } from "../data/pack.ts";
import { recent } from "../lisp/recent.ts";

/** With no list this long, sending everything is quicker than working out what to leave out. */
const LONG_LIST = 400;
const LONGEST_SOURCE = 10_000;
const KEYS_SEARCHED = 50;

/** It calls no getter, so that packing is the first to read one. */
function hasLongList(value: unknown, depth: number): boolean {
  if (Array.isArray(value)) return value.length >= LONG_LIST;
  if (depth === 0 || !isDataMap(value)) return false;
  let searched = 0;
  for (const key in value) {
    if (++searched > KEYS_SEARCHED) break;
    if (hasLongList(Object.getOwnPropertyDescriptor(value, key)?.value, depth - 1)) return true;
  }
  return false;
}

let needsOf: ((source: string) => Need | null) | undefined;
let sightings = 0;

/** The analyser takes longer to load than it saves once, so it is loaded beside the second program that could use it. */
function analyser(): typeof needsOf {
  if (++sightings === 2) {
    import("../lisp/needs/needs.ts").then(
      (loaded) => {
        needsOf = recent((source) => loaded.needsOf(source) ?? null);
      },
      () => {},
    );
  }
  return needsOf;
}

/**
 * The inputs of a program that is alone in its scope and whose mission will not be stored, less the fields that it
 * cannot touch. They are refused exactly when they would be in full.
 */
export function packNeeded(program: string, data: Record<string, unknown>, maxBytes: number): Packed {
  const need = program.length <= LONGEST_SOURCE && hasLongList(data, 2) ? analyser()?.(program) : undefined;
  if (!need) return new Packed(data, maxBytes);
  try {
    return new Packed(data, maxBytes, need);
  } catch {
    // What is left out is charged generously, so only packing it all can tell whether it is too large.
    return new Packed(data, maxBytes);
  }
}
