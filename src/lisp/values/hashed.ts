import { identityOf, keyIdentity } from "./identity.ts";
import { toArray } from "./sequence.ts";
import { type Table, TableBuilder, type TableSlot, tableOf } from "./table.ts";
import { entry, type KeyValue, LispMap, LispSet, type Sequence, type Value } from "./types.ts";

const entryOf = (row: TableSlot): KeyValue => entry(row.key, row.value);

export class HashMap extends LispMap {
  readonly table: Table;
  readonly size: number;

  constructor(table: Table) {
    super();
    this.table = table;
    this.size = table.size;
  }

  static of(entries: readonly KeyValue[]): HashMap {
    if (entries.length === 1) return HashMap.single(entries[0][0], entries[0][1]);
    const builder = new TableBuilder();
    for (const entry of entries) builder.row(keyIdentity(entry[0]), entry[0], null).value = entry[1];
    return new HashMap(builder.finish());
  }

  static single(key: Value, value: Value): HashMap {
    return new HashMap(tableOf([{ id: keyIdentity(key), key, value }]));
  }

  /** A subclass overrides this to stay what it is through updates. */
  protected over(table: Table): LispMap {
    return new HashMap(table);
  }

  get(key: Value): Value | undefined {
    return this.table.find(keyIdentity(key))?.value;
  }

  find(key: Value): KeyValue | undefined {
    const row = this.table.find(keyIdentity(key));
    return row && entryOf(row);
  }

  set(key: Value, value: Value): LispMap {
    return this.over(this.table.set(keyIdentity(key), key, value));
  }

  delete(key: Value): LispMap {
    return this.over(this.table.delete(keyIdentity(key)));
  }

  entries(): Sequence {
    return this.table.sequence(entryOf);
  }

  empty(): LispMap {
    return HashMap.of([]);
  }
}

/** All of a map's keys and values, for a caller that needs no entries made. */
export function rowsOf(map: Value): readonly Pick<TableSlot, "key" | "value">[] {
  if (map instanceof HashMap) return map.table.rows();
  return (toArray(map) as KeyValue[]).map((pair) => ({ key: pair[0], value: pair[1] }));
}

export class HashSet extends LispSet {
  readonly table: Table;
  readonly size: number;

  constructor(table: Table) {
    super();
    this.table = table;
    this.size = table.size;
  }

  static of(items: readonly Value[]): HashSet {
    const builder = new TableBuilder();
    for (const item of items) builder.row(identityOf(item), item, null);
    return new HashSet(builder.finish());
  }

  get(item: Value): Value | undefined {
    return this.table.find(identityOf(item))?.key;
  }

  add(item: Value): LispSet {
    const id = identityOf(item);
    return this.table.find(id) ? this : new HashSet(this.table.set(id, item, null));
  }

  delete(item: Value): LispSet {
    return new HashSet(this.table.delete(identityOf(item)));
  }

  members(): Sequence {
    return this.table.sequence((row) => row.key);
  }

  empty(): LispSet {
    return HashSet.of([]);
  }
}
