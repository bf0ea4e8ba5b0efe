import { allocate, spend } from "../machine.ts";
import type { Identity } from "./identity.ts";
import { Cells, EMPTY, Lazy } from "./sequence.ts";
import { CHUNK, Trie } from "./trie.ts";
import type { Sequence, Value } from "./types.ts";

export interface Row {
  readonly id: Identity;
  readonly key: Value;
  value: Value;
}

/** A table with no more rows than this is searched row by row, and has no index. */
const SMALL = 8;

/** Where each identity has been put by any version of a table. */
type Index = Map<Identity, number | number[]>;

const indexOf = (rows: readonly Row[]): Map<Identity, number> | undefined =>
  rows.length > SMALL ? new Map(rows.map((row, slot) => [row.id, slot])) : undefined;

/**
 * The persistent, insertion-ordered table under maps and sets. Rows live in a trie. All versions derived from one
 * table share one native `Map` of the slots where an identity may be, and each checks the slot against its own rows,
 * so an update copies no index and a lookup costs one native probe.
 */
export class Table {
  readonly size: number;
  private readonly rows: Trie<Row | null>;
  private readonly index: Index | undefined;
  /** No row before this slot is live. */
  private readonly head: number;
  /** A literal outlives the program that reads it, so its index must not collect that program's keys. */
  private sealed = false;
  /** The latest lookup, since an update looks a key up and then sets it. */
  private lastId: Identity | undefined = undefined;
  private lastSlot = -1;

  private constructor(rows: Trie<Row | null>, index: Index | undefined, size: number, head: number) {
    this.rows = rows;
    this.index = index;
    this.size = size;
    this.head = head;
  }

  /** `index`, when given, maps each row's identity to its position. */
  static of(rows: readonly Row[], index: Index | undefined = indexOf(rows)): Table {
    spend(rows.length);
    return new Table(Trie.from<Row | null>(rows), index, rows.length, 0);
  }

  seal(): void {
    this.sealed = true;
  }

  private holds(slot: number, id: Identity): boolean {
    return slot < this.rows.length && this.rows.get(slot)?.id === id;
  }

  private slotOf(id: Identity): number {
    if (this.index === undefined) {
      let slot = this.rows.length - 1;
      while (slot >= 0 && this.rows.get(slot)?.id !== id) slot--;
      return slot;
    }
    const slots = this.index.get(id);
    if (slots === undefined) return -1;
    if (typeof slots === "number") return this.holds(slots, id) ? slots : -1;
    spend(slots.length);
    return slots.findLast((slot) => this.holds(slot, id)) ?? -1;
  }

  private live(): Row[] {
    return this.rows.toArray().filter((row) => row !== null);
  }

  private rebuilt(): Table {
    return Table.of(this.live());
  }

  find(id: Identity): Row | undefined {
    const slot = this.slotOf(id);
    if (!this.sealed) {
      this.lastId = id;
      this.lastSlot = slot;
    }
    return slot < 0 ? undefined : (this.rows.get(slot) as Row);
  }

  set(id: Identity, key: Value, value: Value): Table {
    if (this.sealed) return this.rebuilt().set(id, key, value);
    const slot = id === this.lastId ? this.lastSlot : this.slotOf(id);
    if (slot >= 0) {
      const kept = this.rows.get(slot) as Row;
      return new Table(this.rows.set(slot, { id: kept.id, key: kept.key, value }), this.index, this.size, this.head);
    }
    const end = this.rows.length;
    const slots = this.index?.get(id);
    if (this.index === undefined) {
      if (end >= SMALL) return Table.of([...this.live(), { id, key, value }]);
    } else if (slots === undefined) this.index.set(id, end);
    else if (typeof slots === "number") this.index.set(id, slots === end ? end : [slots, end]);
    else if (!slots.includes(end)) {
      if (slots.length ** 2 > this.size + 64) return this.rebuilt().set(id, key, value);
      slots.push(end);
    }
    return new Table(this.rows.push({ id, key, value }), this.index, this.size + 1, this.head);
  }

  delete(id: Identity): Table {
    const slot = this.slotOf(id);
    if (slot < 0) return this;
    if (this.sealed) return this.rebuilt().delete(id);
    const rows = this.rows.set(slot, null);
    let head = this.head;
    while (head < rows.length && rows.get(head) === null) head++;
    const table = new Table(rows, this.index, this.size - 1, head);
    return rows.length > 2 * table.size + CHUNK ? table.rebuilt() : table;
  }

  sequence(view: (row: Row) => Value, slot = this.head, left = this.size): Sequence {
    if (left === 0) return EMPTY;
    if (this.index === undefined) return new Cells(this.live().map(view), 0, null);
    return new Lazy(() => {
      const rows = this.rows.chunk(slot);
      const items: Value[] = [];
      for (const row of rows) if (row !== null) items.push(view(row));
      return new Cells(items, 0, this.sequence(view, slot + rows.length, left - items.length));
    }, left);
  }
}

/** Fills a table in place, for functions that make a whole map or set at once. */
export class TableBuilder {
  private readonly rows: Row[] = [];
  private index: Map<Identity, number> | undefined;

  /** The row for `id`, added with `initial` if it is new. Its value may be changed until `finish`. */
  row(id: Identity, key: Value, initial: Value): Row {
    const { rows, index } = this;
    if (index === undefined) {
      for (let slot = 0; slot < rows.length; slot++) if (rows[slot].id === id) return rows[slot];
    } else {
      const slot = index.get(id);
      if (slot !== undefined) return rows[slot];
    }
    const row = { id, key, value: initial };
    rows.push(row);
    this.index = index?.set(id, rows.length - 1) ?? indexOf(rows);
    allocate(this.rows.length * 80, 80);
    return row;
  }

  finish(): Table {
    return Table.of(this.rows, this.index);
  }
}
