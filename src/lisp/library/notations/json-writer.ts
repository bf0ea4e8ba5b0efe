import { MAX_DEPTH } from "../../../data/data.ts";
import { raise } from "../../errors.ts";
import { allocate, exceed, machine, spend } from "../../machine.ts";
import { Draft } from "../../values/draft.ts";
import { rowsOf } from "../../values/hashed.ts";
import { JsonObject } from "../../values/json-object.ts";
import { isNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { Container, toArray } from "../../values/sequence.ts";
import {
  isMap,
  isRecord,
  isSequential,
  Keyword,
  LispMap,
  type LispRecord,
  LispSet,
  look,
  type Value,
} from "../../values/types.ts";
import { TextBuilder } from "../text/text-builder.ts";

export function descend(depth: number): number {
  spend(2);
  return depth < MAX_DEPTH ? depth + 1 : exceed("value-limit", `A value is nested more than ${MAX_DEPTH} deep.`);
}

const nameOf = (value: Value): string => (value instanceof Keyword ? value.name : toText(value));

const NEEDS_ESCAPES = /[^ !#-[\]-\ud7ff]/;

/** Outside this range Java and JavaScript write a float differently. */
const printsAlike = (value: number): boolean =>
  Number.isSafeInteger(value) || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);

/** Finds the values that the engine, which is quicker, writes just as `Writer` does. */
class Plainness {
  /** About as many as the text will have. */
  characters = 0;

  /** Data that has the same JSON as `value`, or undefined if there is none to be had cheaply. */
  of(value: Value, depth: number): Value | undefined {
    this.characters += typeof value === "string" ? value.length + 3 : 6;
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value === "number") return printsAlike(value) ? value : undefined;
    if (value instanceof Keyword) return this.of(value.name, depth);
    if (value instanceof JsonObject) return this.record(value.parsed, descend(depth));
    if (isSequential(value)) return this.list(toArray(value), descend(depth));
    return isRecord(value) ? this.record(value, descend(depth)) : undefined;
  }

  private list(items: readonly Value[], depth: number): Value | undefined {
    let list = items as Value[];
    for (let index = 0; index < items.length; index++) {
      const plain = this.of(items[index], depth);
      if (plain === undefined) return undefined;
      if (plain === items[index]) continue;
      if (list === items) list = list.slice();
      list[index] = plain;
    }
    allocate(this.characters, items.length * 32);
    return list;
  }

  private record(record: LispRecord, depth: number): Value | undefined {
    let draft: Draft | undefined;
    for (const name in record) {
      this.characters += name.length + 3;
      const item = record[name];
      const plain = this.of(item, depth);
      if (plain === undefined) return undefined;
      if (plain === item) continue;
      draft = (draft ?? Draft.of(record))?.set(name, plain);
      if (!draft) return undefined;
    }
    allocate(this.characters, 0);
    return draft?.finish() ?? record;
  }
}

/** A control character is written as `\u0001`. */
const LONGEST_ESCAPE = 6;

/** Undefined also if the text might outgrow the memory limit, since the engine cannot be stopped part of the way. */
function plainData(coll: Value, depth: number): Value | undefined {
  const plainness = new Plainness();
  const plain = plainness.of(coll, depth);
  return plainness.characters * LONGEST_ESCAPE <= machine.memoryBytes ? plain : undefined;
}

/** Writes from the values themselves, so that 1.0 and 2.50M keep their digits and keys keep their order. */
export class Writer {
  readonly text = new TextBuilder();
  private readonly colon: string;
  private readonly pretty: boolean;

  constructor(pretty: boolean) {
    this.pretty = pretty;
    this.colon = pretty ? ": " : ":";
  }

  private quoted(text: string): string {
    allocate(text.length * 2, 0);
    return NEEDS_ESCAPES.test(text) ? JSON.stringify(text) : `"${text}"`;
  }

  private line(depth: number): string {
    return this.pretty ? `\n${"  ".repeat(depth)}` : "";
  }

  private member(index: number, name: string | undefined, item: Value, depth: number): void {
    const lead = (index > 0 ? "," : "") + this.line(depth);
    this.text.add(name === undefined ? lead : lead + this.quoted(name) + this.colon);
    this.write(item, depth);
  }

  private collection(coll: Value, depth: number): void {
    // Trying again at every depth could take time in proportion to depth times size.
    const plain = this.pretty || depth > 2 ? undefined : plainData(coll, depth);
    if (plain !== undefined) {
      this.text.add(JSON.stringify(plain));
      return;
    }
    const inner = descend(depth);
    const fields = coll instanceof JsonObject ? coll.parsed : isRecord(coll) ? coll : undefined;
    const keyed = fields !== undefined || coll instanceof LispMap;
    let index = 0;
    this.text.add(keyed ? "{" : "[");
    if (fields) for (const name in fields) this.member(index++, name, fields[name], inner);
    else if (keyed) for (const { key, value } of rowsOf(coll)) this.member(index++, nameOf(key), value, inner);
    else for (const item of toArray(coll)) this.member(index++, undefined, item, inner);
    this.text.add((index > 0 ? this.line(depth) : "") + (keyed ? "}" : "]"));
  }

  write(value: Value, depth: number): void {
    if (typeof value === "string") this.text.add(this.quoted(value));
    else if (typeof value === "number") this.text.add(Number.isFinite(value) ? toText(value) : `"${value}"`);
    else if (look(value) === null) this.text.add("null");
    else if (typeof value === "function") raise("IllegalArgumentException", "A function cannot be written as JSON.");
    else if (isMap(value) || isSequential(value) || value instanceof LispSet) this.collection(value, depth);
    else if (value instanceof Container) this.collection(value.contents, depth);
    else this.text.add(typeof value === "boolean" || isNumber(value) ? toText(value) : this.quoted(nameOf(value)));
  }
}
