import { eitherSpelling, type Need } from "../../data/need.ts";
import { spend } from "../machine.ts";
import { Keyword, type Value } from "../values/types.ts";

/** Everything that an expression's value might be, as far as the inputs go. */
export type Flow = readonly Part[];

export type Part =
  /** A value from which nothing will have been left out. */
  | { kind: "whole" }
  | { kind: "constant"; value: Value }
  | { kind: "input"; need: Need }
  /** A vector or a sequence that holds this, at the index if that is known. */
  | { kind: "item"; index?: number; value: Flow }
  /** A map that holds this, under the name if that is known. Its keys are whole. */
  | { kind: "entry"; name?: string | undefined; value: Flow }
  | Callable;

export interface Callable {
  kind: "function";
  /** Of a library function. */
  name?: string;
  call(args: Flow[]): Flow;
  /** Of a transducer: the sequence that it makes of a collection. */
  through?: ((coll: Flow) => Flow) | undefined;
  /** Accounts for any call at all, made where it cannot be followed. */
  expose(): void;
}

export const WHOLE: Flow = [{ kind: "whole" }];

export const listOf = (value: Flow): Flow => [{ kind: "item", value }];
export const tupleOf = (values: Flow[]): Flow => [
  ...WHOLE,
  ...values.map((value, index): Part => ({ kind: "item", index, value })),
];
export const mapOf = (value: Flow, name?: string): Flow => [{ kind: "entry", name, value }];

export function union(flows: readonly Flow[]): Flow {
  const parts = new Set<Part>();
  for (const flow of flows) {
    spend(flow.length + 1);
    for (const part of flow) parts.add(part);
  }
  return [...parts];
}

export const eachPart = (flow: Flow, follow: (part: Part) => Flow): Flow => union(flow.map(follow));

/** The values go where they cannot be followed, so all of them is needed. This is right whatever is done with them. */
export function expose(...flows: Flow[]): Flow {
  for (const part of union(flows)) {
    if (part.kind === "input") part.need.whole = true;
    else if (part.kind === "function") part.expose();
    else if (part.kind === "item" || part.kind === "entry") expose(part.value);
  }
  return WHOLE;
}

/** What going through a collection gives. */
export const itemsOf = (coll: Flow): Flow =>
  eachPart(coll, (part) => {
    if (part.kind === "input") return [{ kind: "input", need: part.need.item() }];
    if (part.kind === "entry") return tupleOf([WHOLE, part.value]);
    return part.kind === "item" ? part.value : expose([part]);
  });

/** What is at a position, or at any. */
export const positionIn = (coll: Flow, index?: Value): Flow =>
  eachPart(coll, (part) => {
    const isElsewhere = part.kind === "item" && Number.isInteger(index) && (part.index ?? index) !== index;
    return isElsewhere ? WHOLE : itemsOf([part]);
  });

export const constantOf = (flow: Flow): Value | undefined =>
  flow.length === 1 && flow[0].kind === "constant" ? flow[0].value : undefined;

/** The name of a key that is sure to be one keyword or string. */
export function nameOf(key: Flow): string | undefined {
  const value = constantOf(key);
  const name = value instanceof Keyword ? value.name : value;
  return typeof name === "string" ? eitherSpelling(name) : undefined;
}

/** What `get` gives. A key that is absent gives a nil, which is whole. */
export function valueAt(coll: Flow, key: Flow): Flow {
  const name = nameOf(key);
  const found = eachPart(coll, (part) => {
    if (part.kind === "entry") return name === undefined || (part.name ?? name) === name ? part.value : WHOLE;
    if (name === undefined) return itemsOf([part]);
    if (part.kind === "input") return [{ kind: "input", need: part.need.field(name) }];
    return part.kind === "item" ? WHOLE : expose([part]);
  });
  return union([found, expose(key)]);
}

export const call = (callee: Flow, args: Flow[]): Flow =>
  eachPart(callee, (part) => {
    if (part.kind === "function") return part.call(args);
    const [first = WHOLE, ...defaults] = args;
    // A string can be called only as a key function, where it does what a keyword does.
    if (nameOf([part]) !== undefined) return union([valueAt(first, [part]), ...defaults]);
    return part.kind === "entry" || part.kind === "item"
      ? union([valueAt([part], first), ...defaults])
      : expose([part], ...args);
  });
