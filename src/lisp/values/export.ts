import { type Data, type DataMap, MAX_DEPTH, setKey } from "../../data/data.ts";
import { raise } from "../errors.ts";
import { exceed, spend } from "../machine.ts";
import { toText } from "./print.ts";
import { Container, toArray } from "./sequence.ts";
import {
  BoxedFloat,
  Char,
  type Entry,
  isArray,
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

/** Turns values into plain data for the host, within a size. */
export class Exporter {
  sawPending = false;
  private left: number;
  private readonly valueBytes: number;
  private readonly allowsPending: boolean;

  constructor(valueBytes: number, allowsPending = false) {
    this.valueBytes = valueBytes;
    this.left = valueBytes;
    this.allowsPending = allowsPending;
  }

  private charge(bytes: number): void {
    this.left -= bytes;
    if (this.left < 0)
      exceed("value-limit", `A value is larger than the valueBytes limit of ${this.valueBytes} bytes.`);
  }

  private map(value: LispMap, depth: number): DataMap {
    const map: DataMap = {};
    for (const [key, item] of toArray(value) as Entry[]) {
      const name = key instanceof Keyword ? key.name : key === null ? "null" : toText(key);
      if (Object.hasOwn(map, name)) {
        raise("IllegalArgumentException", `Two keys of one map would both become the JSON key "${name.slice(0, 40)}".`);
      }
      this.charge(name.length);
      setKey(map, name, this.export(item, depth));
    }
    return map;
  }

  private list(items: readonly Value[], depth: number): Data[] {
    return items.map((item) => this.export(item, depth));
  }

  /** Nothing changes a record, so one that holds only data leaves as it is. */
  private record(record: LispRecord, depth: number): DataMap {
    let map = record as DataMap;
    for (const key in record) {
      this.charge(key.length);
      const item = record[key];
      const data = this.export(item, depth);
      if (data === item) continue;
      if (map === record) map = { ...map };
      setKey(map, key, data);
    }
    return map;
  }

  export(value: Value, depth = 0): Data {
    spend(1);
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
    if (value instanceof Container) return this.export(value.contents, depth + 1);
    if (value instanceof Opaque) return this.export(value.toData(), depth);
    if (value instanceof LispMap) return this.map(value, depth + 1);
    if (value instanceof Pending && this.allowsPending) {
      this.sawPending = true;
      return { $pending: value.write };
    }
    return this.list(toArray(look(value)), depth + 1);
  }
}
