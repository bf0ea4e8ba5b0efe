import { allocate, spend } from "../machine.ts";
import type { Identity } from "./identity.ts";
import { Cells, EMPTY, Lazy } from "./sequence.ts";
import { CHUNK, Trie } from "./trie.ts";
import type { Sequence, Value } from "./types.ts";

export interface TableSlot {
  readonly id: Identity;
  readonly key: Value;
  value: Value;
}

/** The persistent, insertion-ordered table under maps and sets. */
export interface Table {
  readonly size: number;
  find(id: Identity): TableSlot | undefined;
  set(id: Identity, key: Value, value: Value): Table;
  delete(id: Identity): Table;
  /** Every row, at once. */
  rows(): readonly TableSlot[];
  sequence(view: (row: TableSlot) => Value): Sequence;
  /** A literal outlives the program that reads it, so it must not collect that program's keys. */
  seal(): void;
}

/** A table with no more rows than this is searched row by row, and has no index. */
const SMALL = 8;

/** Where each identity has been put by any version of a table. */
type Index = Map<Identity, number | number[]>;

function indexOf(rows: readonly TableSlot[]): Map<Identity, number> {
  const index = new Map<Identity, number>();
  for (let slot = 0; slot < rows.length; slot++) index.set(rows[slot].id, slot);
  return index;
}

function slotIn(rows: readonly TableSlot[], id: Identity): number {
  for (let slot = 0; slot < rows.length; slot++) if (rows[slot].id === id) return slot;
  return -1;
}

/** `index`, when given, maps each row's identity to its position. */
export function tableOf(rows: readonly TableSlot[], index?: Index): Table {
  if (rows.length <= SMALL) return new SmallTable(rows);
  spend(rows.length);
  return new LargeTable(Trie.from<TableSlot | null>(rows), index ?? indexOf(rows), rows.length, 0);
}

/** A list of rows, copied at each change. */
class SmallTable implements Table {
  readonly size: number;
  private readonly list: readonly TableSlot[];

  constructor(list: readonly TableSlot[]) {
    this.list = list;
    this.size = list.length;
  }

  find(id: Identity): TableSlot | undefined {
    const slot = slotIn(this.list, id);
    return slot < 0 ? undefined : this.list[slot];
  }

  set(id: Identity, key: Value, value: Value): Table {
    const slot = slotIn(this.list, id);
    if (slot < 0) return tableOf([...this.list, { id, key, value }]);
    const list = this.list.slice();
    list[slot] = { id: list[slot].id, key: list[slot].key, value };
    return new SmallTable(list);
  }

  delete(id: Identity): Table {
    const slot = slotIn(this.list, id);
    return slot < 0 ? this : new SmallTable(this.list.toSpliced(slot, 1));
  }

  rows(): readonly TableSlot[] {
    return this.list;
  }

  sequence(view: (row: TableSlot) => Value): Sequence {
    return this.size === 0 ? EMPTY : new Cells(this.list.map(view), 0, null);
  }

  seal(): void {}
}

/**
 * Rows live in a trie. All versions derived from one table share one native `Map` of the slots where an identity may
 * be, and each checks the slot against its own rows, so an update copies no index and a lookup costs one native probe.
 */
class LargeTable implements Table {
  readonly size: number;
  private readonly slots: Trie<TableSlot | null>;
  private readonly index: Index;
  /** No row before this slot is live. */
  private readonly head: number;
  private sealed = false;
  /** The latest lookup, since an update looks a key up and then sets it. */
  private lastId: Identity | undefined = undefined;
  private lastSlot = -1;

  constructor(slots: Trie<TableSlot | null>, index: Index, size: number, head: number) {
    this.slots = slots;
    this.index = index;
    this.size = size;
    this.head = head;
  }

  seal(): void {
    this.sealed = true;
  }

  private holds(slot: number, id: Identity): boolean {
    return slot < this.slots.length && this.slots.get(slot)?.id === id;
  }

  private slotOf(id: Identity): number {
    const slots = this.index.get(id);
    if (slots === undefined) return -1;
    if (typeof slots === "number") return this.holds(slots, id) ? slots : -1;
    return this.slotAmong(slots, id);
  }

  private slotAmong(slots: number[], id: Identity): number {
    spend(slots.length);
    return slots.findLast((slot) => this.holds(slot, id)) ?? -1;
  }

  rows(): readonly TableSlot[] {
    spend(this.slots.length);
    const rows = this.slots.toArray();
    return rows.length === this.size ? (rows as TableSlot[]) : rows.filter((row) => row !== null);
  }

  find(id: Identity): TableSlot | undefined {
    const slot = this.slotOf(id);
    if (!this.sealed) {
      this.lastId = id;
      this.lastSlot = slot;
    }
    return slot < 0 ? undefined : (this.slots.get(slot) as TableSlot);
  }

  set(id: Identity, key: Value, value: Value): Table {
    if (this.sealed) return tableOf(this.rows()).set(id, key, value);
    const slot = id === this.lastId ? this.lastSlot : this.slotOf(id);
    if (slot < 0) return this.added(id, key, value);
    const kept = this.slots.get(slot) as TableSlot;
    return new LargeTable(
      this.slots.set(slot, { id: kept.id, key: kept.key, value }),
      this.index,
      this.size,
      this.head,
    );
  }

  private added(id: Identity, key: Value, value: Value): Table {
    const end = this.slots.length;
    const slots = this.index.get(id);
    if (slots === undefined) this.index.set(id, end);
    else if (typeof slots === "number") this.index.set(id, slots === end ? end : [slots, end]);
    else if (!slots.includes(end)) {
      if (slots.length ** 2 > this.size + 64) return tableOf(this.rows()).set(id, key, value);
      slots.push(end);
    }
    return new LargeTable(this.slots.push({ id, key, value }), this.index, this.size + 1, this.head);
  }

  delete(id: Identity): Table {
    const slot = this.slotOf(id);
    if (slot < 0) return this;
    if (this.sealed) return tableOf(this.rows()).delete(id);
    const slots = this.slots.set(slot, null);
    let head = this.head;
    while (head < slots.length && slots.get(head) === null) head++;
    const table = new LargeTable(slots, this.index, this.size - 1, head);
    return slots.length > 2 * table.size + CHUNK ? tableOf(table.rows()) : table;
  }

  sequence(view: (row: TableSlot) => Value, slot = this.head, left = this.size): Sequence {
    if (left === 0) return EMPTY;
    return new Lazy(() => {
      const rows = this.slots.chunk(slot);
      const items: Value[] = [];
      for (const row of rows) if (row !== null) items.push(view(row));
      return new Cells(items, 0, this.sequence(view, slot + rows.length, left - items.length));
    }, left);
  }
}

/** Fills a table in place, for functions that make a whole map or set at once. */
export class TableBuilder {
  private readonly rows: TableSlot[] = [];
  private index: Map<Identity, number> | undefined = undefined;

  /** The row for `id`, added with `initial` if it is new. Its value may be changed until `finish`. */
  row(id: Identity, key: Value, initial: Value): TableSlot {
    const { rows, index } = this;
    const slot = index === undefined ? slotIn(rows, id) : (index.get(id) ?? -1);
    if (slot >= 0) return rows[slot];
    const row = { id, key, value: initial };
    if (rows.push(row) > SMALL) this.index = index?.set(id, rows.length - 1) ?? indexOf(rows);
    allocate(rows.length * 80, 80);
    return row;
  }

  finish(): Table {
    // A copy has none of the spare room that an array gets as it grows.
    return tableOf(this.index ? this.rows : this.rows.slice(), this.index);
  }
}
