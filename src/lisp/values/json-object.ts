import { ownValue } from "../../data/data.ts";
import { HashMap } from "./hashed.ts";
import { Cells, entriesOf } from "./sequence.ts";
import { type Entry, entry, Keyword, LispMap, type LispRecord, look, type Sequence, type Value } from "./types.ts";

/** A parsed JSON object whose keys read as strings. It is used as the parser made it, until it is first changed. */
export class JsonObject extends LispMap {
  readonly fields: LispRecord;
  readonly size: number;
  private listed: Sequence | undefined;
  private hashed: HashMap | undefined;

  constructor(fields: LispRecord, size: number) {
    super();
    this.fields = fields;
    this.size = size;
  }

  private get pairs(): Entry[] {
    return entriesOf(this.fields).map(([key, value]) => entry((key as Keyword).name, value));
  }

  private get changeable(): HashMap {
    this.hashed ??= HashMap.of(this.pairs);
    return this.hashed;
  }

  get(key: Value): Value | undefined {
    const name = key instanceof Keyword ? key.name : look(key);
    return typeof name === "string" ? ownValue(this.fields, name) : undefined;
  }

  find(key: Value): Entry | undefined {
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
