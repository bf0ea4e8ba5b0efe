import { type Data, isDataMap } from "../../data/data.ts";
import { foldedName } from "../../data/folded-name.ts";
import { KeyTree } from "../../data/key-tree.ts";
import type { Declared } from "../protocol.ts";

/** The keys of some records, and where they were met. */
export interface RecordShape {
  /** An input or a tool, as a program names it. */
  source: string;
  /** The key that they, or their list, stand under. At the top, it is the source. */
  family: string;
  keys: ReadonlySet<string>;
}

/** A wider map is an index of something, and no record. */
export const MOST_KEYS = 1000;
const MOST_SHAPES = 2000;

/** What is left of a key when case, spaces, hyphens and underscores are set aside. */
export const spellingOf = (name: string): string => foldedName(name).replace(/\s/g, "");

/** What a scope has been given, as the shapes of its records. It keeps none of the data. */
export class Survey {
  readonly shapes: Map<string, RecordShape>;
  /** By source. */
  readonly declared: Map<string, Declared>;
  /** By `spellingOf`, the keys that records have. */
  readonly spellings: Map<string, readonly string[]>;
  /** By source, family and keys, the shapes that need not be recorded again. */
  private seen: KeyTree<true> | undefined;

  constructor(from?: Survey) {
    this.shapes = new Map(from?.shapes);
    this.declared = new Map(from?.declared);
    this.spellings = new Map(from?.spellings);
  }

  /** Past this, some records went unrecorded, so nobody can say that none has a key. */
  get isFull(): boolean {
    return this.shapes.size >= MOST_SHAPES;
  }

  add(source: string, data: Data): void {
    this.seen ??= new KeyTree();
    this.visit(data, source, source, this.seen.after(source));
  }

  private visit(value: Data, source: string, family: string, seen: KeyTree<true>): void {
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++)
        if (typeof value[index] === "object") this.visit(value[index], source, family, seen);
      return;
    }
    if (!isDataMap(value) || this.isFull) return;
    let shape = seen.after(family);
    let width = 0;
    let isFlat = true;
    for (const key in value) {
      if (++width <= MOST_KEYS) shape = shape.after(key);
      isFlat &&= typeof value[key] !== "object";
    }
    const isRecord = width <= MOST_KEYS;
    // An index's keys are data, which is not to be kept.
    if (!isRecord) this.seen = undefined;
    else if (!shape.known) {
      shape.known = true;
      this.record(source, family, Object.keys(value));
    }
    if (isFlat) return;
    for (const key in value) {
      const item = value[key];
      if (typeof item === "object") this.visit(item, source, isRecord ? key : family, seen);
    }
  }

  private record(source: string, family: string, keys: string[]): void {
    const id = [source, family, ...keys].join("\0");
    if (this.shapes.has(id)) return;
    this.shapes.set(id, { source, family, keys: new Set(keys) });
    for (const key of keys) {
      const spelling = spellingOf(key);
      const known = this.spellings.get(spelling) ?? [];
      if (!known.includes(key)) this.spellings.set(spelling, [...known, key]);
    }
  }
}
