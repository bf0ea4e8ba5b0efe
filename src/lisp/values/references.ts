import type { Data, DataMap } from "../../data/data.ts";
import { machine, spend } from "../machine.ts";
import type { Path } from "../protocol.ts";
import { Keyword, look, Pending, type Value } from "./types.ts";

// A held write's result can be passed on before it is known: whole, by a field, or inside `str`.

/** How that leaves a program. The number is the held write's. */
export type Reference = { $pending: number; path?: Path } | { $str: (string | Reference)[] };

/** What `str` makes of values of which some are pending. */
class PendingText extends Pending {
  readonly parts: (string | Pending)[];
  constructor(parts: (string | Pending)[]) {
    super(-1);
    this.parts = parts;
  }
}

/** What `tool/call` gives for a held write. Only its `:value` is the write's result. */
export class PendingEnvelope extends Pending {}

/** A turn of the first edition halted at any use of a pending value, and must again. */
export function referable(value: Pending): Pending {
  const isResult = value.write >= 0 && !(value instanceof PendingEnvelope);
  return machine.running.edition > 1 && (isResult || value instanceof PendingText) ? value : look(value);
}

export function pendingField(whole: Pending, key: Value): Pending {
  const step = key instanceof Keyword ? key.name : key;
  if (whole instanceof PendingEnvelope && step === "value") return referable(new Pending(whole.write));
  const isStep = typeof step === "string" || Number.isSafeInteger(step);
  if (!isStep || whole instanceof PendingText) return look(whole);
  spend(whole.path.length);
  const field = { write: referable(whole).write, path: [...whole.path, step as string | number] };
  machine.running.assume?.(field);
  return new Pending(field.write, field.path);
}

export function pendingText(values: readonly Value[], toText: (value: Value) => string): Pending {
  const parts = values.flatMap((value) => {
    if (value instanceof PendingText) return value.parts;
    return [value instanceof Pending ? referable(value) : toText(value)];
  });
  spend(parts.length);
  machine.running.departs?.();
  return new PendingText(parts.filter((part) => part !== ""));
}

export function referenceTo(value: Pending): DataMap {
  if (value instanceof PendingEnvelope) machine.running.departs?.();
  if (value instanceof PendingText)
    return { $str: value.parts.map((part) => (typeof part === "string" ? part : referenceTo(part))) };
  return value.path.length > 0 ? { $pending: value.write, path: value.path } : { $pending: value.write };
}

/** Where these very objects stand, since data from outside can be spelled as a reference is. */
export function pathsTo(wanted: ReadonlySet<Data>, data: Data, path: Path = []): Path[] {
  if (typeof data !== "object" || data === null) return [];
  if (wanted.has(data)) return [path];
  const parts = Array.isArray(data) ? [...data.entries()] : Object.entries(data);
  return parts.flatMap(([step, part]) => pathsTo(wanted, part, [...path, step]));
}
