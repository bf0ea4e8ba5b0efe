import { type Data, type DataMap, MAX_DEPTH, setKey } from "../../data/data.ts";
import { listFootprint, mapFootprint, scalarFootprint } from "../../data/footprint.ts";
import { raise } from "../errors.ts";
import { exceed, spend } from "../machine.ts";
import { Draft } from "./draft.ts";
import { rowsOf } from "./hashed.ts";
import { JsonObject } from "./json-object.ts";
import { toText } from "./print.ts";
import { referenceTo } from "./references.ts";
import { Container, toArray } from "./sequence.ts";
import {
  BoxedFloat,
  Char,
  isArray,
  isEntry,
  isRecord,
  Keyword,
  LispMap,
  type LispRecord,
  look,
  Opaque,
  Pending,
  Sym,
  type Value,
} from "./types.ts";

/** A value may take twice its `valueBytes` in the host's memory, and this much however low that limit is set. */
const LEAST_FOOTPRINT = 2 ** 24;

/** Turns values into plain data for the host, within a size. */
export class Exporter {
  /** The objects that stand for pending values. */
  references: Set<Data> | undefined;
  /** About what the host's copy will take. Parts that the program shares are copied for each place that they are in. */
  footprint = 0;
  private left: number;
  private readonly mostFootprint: number;
  private readonly valueBytes: number;
  private readonly allowsPending: boolean;

  constructor(valueBytes: number, allowsPending = false) {
    this.valueBytes = valueBytes;
    this.left = valueBytes;
    this.mostFootprint = Math.max(LEAST_FOOTPRINT, 2 * valueBytes);
    this.allowsPending = allowsPending;
  }

  private charge(bytes: number): void {
    this.left -= bytes;
    if (this.left < 0)
      exceed("value-limit", `A value is larger than the valueBytes limit of ${this.valueBytes} bytes.`);
    if (this.footprint > this.mostFootprint)
      exceed("value-limit", `A value has too many parts for the valueBytes limit of ${this.valueBytes} bytes.`);
  }

  private map(value: LispMap, depth: number): DataMap {
    const map: DataMap = {};
    let size = 0;
    let characters = 0;
    for (const { key, value: item } of rowsOf(value)) {
      const name = key instanceof Keyword ? key.name : key === null ? "null" : toText(key);
      if (Object.hasOwn(map, name)) {
        raise("IllegalArgumentException", `Two keys of one map would both become the JSON key "${name.slice(0, 40)}".`);
      }
      size++;
      characters += name.length;
      this.charge(name.length);
      setKey(map, name, this.export(item, depth));
    }
    this.footprint += mapFootprint(size, characters);
    return map;
  }

  /** Nothing changes a vector or a record, so one that holds only data leaves as it is. */
  private list(items: readonly Value[], depth: number): Data[] {
    let list = (isEntry(items) ? [...items] : items) as Data[];
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      if (this.passes(item)) continue;
      const data = this.export(item, depth);
      if (data === item) continue;
      if (list === items) list = list.slice();
      list[index] = data;
    }
    spend(items.length);
    this.footprint += listFootprint(items.length);
    this.charge(0);
    return list;
  }

  private record(record: LispRecord, depth: number): DataMap {
    let draft: Draft | undefined;
    let map = record as DataMap;
    let size = 0;
    let characters = 0;
    for (const key in record) {
      size++;
      characters += key.length;
      const item = record[key];
      if (this.passes(item)) continue;
      const data = this.export(item, depth);
      if (data === item) continue;
      if (map === record && !draft) {
        draft = Draft.of(record);
        if (!draft) map = { ...map };
      }
      if (draft) draft.set(key, data);
      else setKey(map, key, data);
    }
    spend(size);
    this.footprint += mapFootprint(size, characters);
    this.charge(characters);
    return (draft?.finish() ?? map) as DataMap;
  }

  /** Whether it is a scalar, which is counted here and leaves as it is. The caller checks the count. */
  private passes(value: Value): boolean {
    if (typeof value === "string") this.left -= value.length + 2;
    else if (typeof value === "number" || typeof value === "boolean" || value === null) this.left -= 4;
    else return false;
    this.footprint += scalarFootprint(value);
    return true;
  }

  export(value: Value, depth = 0): Data {
    spend(1);
    this.footprint += scalarFootprint(value instanceof BoxedFloat ? value.value : value);
    this.charge(typeof value === "string" ? value.length + 2 : 4);
    if (typeof value === "function") {
      return raise(
        "IllegalArgumentException",
        "A function cannot leave a program as data.",
        "Call it, and use its result.",
      );
    }
    if (typeof value !== "object" || value === null) return value;
    if (depth >= MAX_DEPTH) exceed("value-limit", `A value is nested more than ${MAX_DEPTH} deep.`);
    if (isArray(value)) return this.list(value, depth + 1);
    if (isRecord(value)) return this.record(value, depth + 1);
    if (value instanceof BoxedFloat) return value.value;
    if (value instanceof Keyword || value instanceof Sym) return this.export(value.name);
    if (value instanceof Char) return value.text;
    if (value instanceof Container) {
      const { contents } = value;
      return this.export(isArray(contents) ? contents.slice() : contents, depth + 1);
    }
    if (value instanceof Opaque) return this.export(value.toData(), depth);
    if (value instanceof JsonObject) return this.record(value.parsed, depth + 1);
    if (value instanceof LispMap) return this.map(value, depth + 1);
    if (value instanceof Pending && this.allowsPending) {
      const reference = referenceTo(value);
      this.references = (this.references ?? new Set<Data>()).add(reference);
      return reference;
    }
    return this.list(toArray(look(value)), depth + 1);
  }
}
