import { HashMap } from "./hashed.ts";
import type { Table } from "./table.ts";
import { Keyword, type LispMap, Opaque, type Value } from "./types.ts";

/** What `defrecord` defines. */
export class RecordType extends Opaque {
  readonly typeName = "class";
  readonly name: string;
  readonly fields: readonly Keyword[];

  constructor(name: string, fields: readonly Keyword[]) {
    super();
    this.name = name;
    this.fields = fields;
  }

  toText(): string {
    return `user.${this.name}`;
  }

  override toSource(): string {
    return this.toText();
  }
}

/** A map of a `defrecord` type. It keeps its type until it loses one of the type's fields. */
export class TypedMap extends HashMap {
  readonly type: RecordType;
  readonly tag: string;

  constructor(type: RecordType, table: Table) {
    super(table);
    this.type = type;
    this.tag = `#${type.toText()}`;
  }

  protected override over(table: Table): LispMap {
    return new TypedMap(this.type, table);
  }

  override delete(key: Value): LispMap {
    const name = key instanceof Keyword ? key.name : key;
    const isField = this.type.fields.some((field) => field.name === name);
    return isField ? new HashMap(this.table).delete(key) : super.delete(key);
  }
}
