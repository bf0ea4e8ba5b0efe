import { createRequire } from "node:module";

// The bundles give msgpackr this in place of its native string decoder, which takes milliseconds to load and pays only
// over much data. Whenever this throws, msgpackr reads the rest of that message in JavaScript.

type Extractor = (start: number, end: number, buffer: ArrayBuffer) => string | string[];

const WORTH_LOADING_BYTES = 2 ** 18;
/** The decoder in JavaScript would drop it from the start of a string that version 0.1.0 stored. */
const BYTE_ORDER_MARK = "\ufeff";
const DECLINED = new Error("Not decoded natively.");

let native: Extractor | undefined;
let seenBytes = 0;

function decline(): never {
  throw DECLINED;
}

function load(): Extractor {
  try {
    return createRequire(createRequire(import.meta.url).resolve("msgpackr"))("msgpackr-extract").extractStrings;
  } catch {
    // It is an optional dependency.
    return decline;
  }
}

export const extractStrings: Extractor = (start, end, buffer) => {
  if (!native) {
    seenBytes += end - start;
    if (seenBytes < WORTH_LOADING_BYTES && !Buffer.from(buffer, start, end - start).includes(BYTE_ORDER_MARK))
      decline();
    native = load();
  }
  return native(start, end, buffer);
};
