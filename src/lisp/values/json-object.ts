import { ownValue } from "../../data/data.ts";
import { spend } from "../machine.ts";
import { HashMap } from "./hashed.ts";
import { Cells } from "./sequence.ts";
import {
  entry,
  isArray,
  type KeyValue,
  Keyword,
  LispMap,
  type LispRecord,
  look,
  type Sequence,
  type Value,
} from "./types.ts";

/** What the parser made, with keys that read as strings. The objects inside an object are wrapped as they are read. */
export function withTextKeys(parsed: Value): Value {
  if (typeof parsed !== "object" || parsed === null) return parsed;
  if (!isArray(parsed)) return new JsonObject(parsed as LispRecord);
  spend(parsed.length);
  return parsed.map(withTextKeys);
}

/** A parsed JSON object whose keys read as strings. It is used as the parser made it, until it is first changed. */
export class JsonObject extends LispMap {
  readonly parsed: LispRecord;
  private counted = -1;
  /** The collection that each key has given, so that it is wrapped once. One key is remembered without a `Map`. */
  private firstName: string | undefined = undefined;
  private first: Value = null;
  private others: Map<string, Value> | undefined = undefined;
  private listed: Sequence | undefined = undefined;
  private hashed: HashMap | undefined = undefined;

  constructor(parsed: LispRecord) {
    super();
    this.parsed = parsed;
  }

  get size(): number {
    if (this.counted < 0) this.counted = Object.keys(this.parsed).length;
    return this.counted;
  }

  private get pairs(): KeyValue[] {
    spend(this.size);
    return Object.keys(this.parsed).map((name) => entry(name, this.get(name) as Value));
  }

  private get changeable(): HashMap {
    this.hashed ??= HashMap.of(this.pairs);
    return this.hashed;
  }

  get(key: Value): Value | undefined {
    const name = key instanceof Keyword ? key.name : look(key);
    if (typeof name !== "string") return undefined;
    const value = ownValue(this.parsed, name);
    if (typeof value !== "object" || value === null) return value;
    if (this.firstName === undefined) {
      this.first = withTextKeys(value);
      this.firstName = name;
    }
    if (name === this.firstName) return this.first;
    this.others ??= new Map();
    if (!this.others.has(name)) this.others.set(name, withTextKeys(value));
    return this.others.get(name);
  }

  find(key: Value): KeyValue | undefined {
    const value = this.get(key);
    return value === undefined ? value : entry(key instanceof Keyword ? key.name : key, value);
  }

  set(key: Value, value: Value): LispMap {
    return this.changeable.set(key, value);
  }

  delete(key: Value): LispMap {
    return this.changeable.delete(key);
  }

  entries(): Sequence {
    this.listed ??= new Cells(this.pairs, 0, null);
    return this.listed;
  }

  empty(): LispMap {
    return HashMap.of([]);
  }
}
