import { type Data, isDataMap } from "../../data/data.ts";
import { foldedName } from "../../data/folded-name.ts";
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

function hasKeys(record: object, keys: readonly string[]): boolean {
  let index = 0;
  for (const key in record) if (key !== keys[index++]) return false;
  return index === keys.length;
}

/** What a scope has been given, as the shapes of its records. It keeps none of the data. */
export class Survey {
  readonly shapes: Map<string, RecordShape>;
  /** By source. */
  readonly declared: Map<string, Declared>;
  /** By `spellingOf`, the keys that records have. */
  readonly spellings: Map<string, readonly string[]>;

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
    // Rows come in runs of one shape, so each is first compared with the latest of its family.
    const latest = new Map<string, string[]>();
    const visit = (value: Data, family: string): void => {
      if (Array.isArray(value)) {
        for (const item of value) if (typeof item === "object" && item !== null) visit(item, family);
        return;
      }
      if (!isDataMap(value) || this.isFull) return;
      let keys = latest.get(family);
      if (!keys || !hasKeys(value, keys)) {
        keys = Object.keys(value);
        latest.set(family, keys);
        if (keys.length <= MOST_KEYS) this.record(source, family, keys);
      }
      for (const key of keys) {
        const item = value[key];
        if (typeof item === "object" && item !== null) visit(item, keys.length > MOST_KEYS ? family : key);
      }
    };
    visit(data, source);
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
