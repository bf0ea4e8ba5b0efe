import { type Data, type DataMap, setKey } from "../../data/data.ts";
import type { CallEntry, Entry } from "../../ledger/entries.ts";
import { heldCalls } from "../../ledger/program-order.ts";
import type { Path } from "../../lisp/protocol.ts";
import { get } from "../../lisp/values/access.ts";
import { Exporter } from "../../lisp/values/export.ts";
import { toText } from "../../lisp/values/print.ts";
import type { Reference } from "../../lisp/values/references.ts";
import { Keyword, type Value } from "../../lisp/values/types.ts";
import { copyOf } from "../../tools/call.ts";

// The references in a write's arguments: finding them, numbering them as a plan does, and filling them in.

export interface Referring {
  args: Data;
  references?: Path[] | undefined;
}

export const partAt = (data: Data, path: Path): Data =>
  path.reduce((part: Data, step) => (part as DataMap)?.[step], data);

/** The arguments, with something else in place of each reference. */
export function replacing({ args, references }: Referring, replace: (reference: Reference, path: Path) => Data): Data {
  if (!references) return args;
  const copy = copyOf(args) as Data;
  for (const path of references) {
    const replacement = replace(partAt(args, path) as Reference, path);
    setKey(partAt(copy, path.slice(0, -1)) as DataMap, String(path.at(-1)), replacement);
  }
  return copy;
}

const numbersIn = (part: string | Reference): number[] =>
  typeof part === "string" ? [] : "$str" in part ? part.$str.flatMap(numbersIn) : [part.$pending];

/** The writes that it refers to. */
export const sourcesOf = ({ args, references = [] }: Referring): number[] => [
  ...new Set(references.flatMap((path) => numbersIn(partAt(args, path) as Reference))),
];

/** By the number that a held write was given as it arrived, which under `pmap` is a matter of timing, its index. */
export const indexesOf = (held: readonly CallEntry[]): Map<number, number> =>
  new Map(held.map(({ reply }, index) => [(reply as { held: number }).held, index]));

export function renumbered(reference: Reference, indexes: Map<number, number>): Reference {
  if (!("$str" in reference)) return { ...reference, $pending: indexes.get(reference.$pending) ?? -1 };
  return { $str: reference.$str.map((part) => (typeof part === "string" ? part : renumbered(part, indexes))) };
}

export type HeldCall = CallEntry & { write: NonNullable<CallEntry["write"]> };

/** The held writes in the program's order, whose references count them in that order. */
export function heldWrites(entries: readonly Entry[]): HeldCall[] {
  const held = heldCalls(entries) as HeldCall[];
  const indexes = indexesOf(held);
  const argsOf = (call: Referring): Data => replacing(call, (reference) => renumbered(reference, indexes));
  return held.map((call) =>
    call.references ? { ...call, args: argsOf(call), write: { ...call.write, args: argsOf(call.write) } } : call,
  );
}

/** The arguments that the program will give once it has these results. */
export function filled(call: Referring, resultOf: (index: number) => Value): Data {
  const known = (part: string | Reference): Value => {
    if (typeof part === "string") return part;
    if ("$str" in part) return part.$str.map((inner) => toText(known(inner))).join("");
    const step = (whole: Value, key: string | number): Value =>
      get(whole, typeof key === "string" ? new Keyword(key) : key);
    return (part.path ?? []).reduce(step, resultOf(part.$pending));
  };
  return replacing(call, (reference) => new Exporter(Infinity).export(known(reference)));
}
