import { type DataMap, setKey } from "./data.ts";

// V8 builds an object several times quicker in a function that only ever builds that shape. So each shape that is used
// often gets functions of its own. Its keys are their arguments, never part of their source.

/** About the bytes that the remembered shapes may take. Past it they are all forgotten. */
const MOST_BYTES = 16_000_000;
/** Compiling costs about as much as this many objects made the general way. */
const USES_BEFORE_COMPILING = 200;

interface Makers {
  one(values: readonly unknown[]): unknown;
  many(columns: ArrayLike<unknown>[]): unknown[];
}

let compiled = 0;

function compile(keys: readonly string[]): Makers {
  const numbered = (write: (index: number) => string): string => keys.map((_, index) => write(index)).join(", ");
  // The number keeps V8 from sharing one function's type feedback among all shapes of a width. V8 sizes an
  // object by the assignments to names that it sees, even in dead code; with none, a wide one becomes a hash table.
  const source = `// ${compiled++}
    const ${numbered((index) => `k${index} = keys[${index}]`)};
    function Row(${numbered((index) => `v${index}`)}) {
      if (false) ${numbered((index) => `this.p${index} = 0`)};
      ${numbered((index) => `this[k${index}] = v${index}`)};
    }
    Row.prototype = Object.prototype;
    return {
      one: (values) => new Row(${numbered((index) => `values[${index}]`)}),
      many([${numbered((index) => `c${index}`)}]) {
        const rows = new Array(c0.length);
        for (let at = 0; at < rows.length; at++) rows[at] = new Row(${numbered((index) => `c${index}[at]`)});
        return rows;
      },
    };`;
  return new Function("keys", source)(keys);
}

/** A record's keys, in order. Shapes form a tree, in which a child has one key more. */
export class Shape {
  private static root = new Shape([]);
  private static bytes = 0;
  readonly keys: readonly string[];
  private children: Map<string, Shape> | undefined = undefined;
  private latestKey: string | undefined = undefined;
  private latest: Shape = this;
  private uses = 0;
  private makers: Makers | undefined = undefined;

  private constructor(keys: readonly string[]) {
    this.keys = keys;
  }

  static get empty(): Shape {
    return Shape.root;
  }

  /** No key may repeat. */
  static of(keys: readonly string[]): Shape {
    return keys.reduce((shape: Shape, key) => shape.with(key), Shape.root);
  }

  private static charge(bytes: number): void {
    Shape.bytes += bytes;
    if (Shape.bytes > MOST_BYTES) Shape.forget();
  }

  /** The tree is taken apart, since a compiled program holds some of its shapes and would keep theirs alive. */
  private static forget(): void {
    const waiting = [Shape.root];
    for (let shape = waiting.pop(); shape; shape = waiting.pop()) {
      for (const child of shape.children?.values() ?? []) waiting.push(child);
      [shape.children, shape.latestKey, shape.latest] = [undefined, undefined, shape];
    }
    [Shape.root, Shape.bytes] = [new Shape([]), 0];
  }

  /** The shape with `key`, which this one must not have, at its end. */
  with(key: string): Shape {
    return key === this.latestKey ? this.latest : this.child(key);
  }

  private child(key: string): Shape {
    this.children ??= new Map();
    let child = this.children.get(key);
    if (!child) {
      child = new Shape([...this.keys, interned(key)]);
      this.children.set(child.keys[this.keys.length], child);
      Shape.charge(300 + 8 * this.keys.length + 2 * key.length);
    }
    this.latestKey = child.keys[this.keys.length];
    this.latest = child;
    return child;
  }

  private makersAfter(uses: number): Makers | undefined {
    this.uses += uses;
    const { keys } = this;
    if (this.uses < USES_BEFORE_COMPILING || keys.length === 0 || keys.includes("__proto__")) return undefined;
    Shape.charge(4000 + 200 * keys.length);
    this.makers = compile(keys);
    return this.makers;
  }

  /** The record with a value for each key. */
  make<T>(values: readonly T[]): Record<string, T> {
    const makers = this.makers ?? this.makersAfter(1);
    if (makers) return makers.one(values) as Record<string, T>;
    const record: Record<string, T> = {};
    for (let index = 0; index < this.keys.length; index++) setKey(record, this.keys[index], values[index]);
    return record;
  }

  /** The records, from a column of values for each key. */
  makeAll(columns: ArrayLike<unknown>[]): DataMap[] {
    const { length } = columns[0];
    const makers = this.makers ?? this.makersAfter(length);
    const row = (_: unknown, at: number) => this.make(columns.map((column) => column[at]));
    return (makers ? makers.many(columns) : Array.from({ length }, row)) as DataMap[];
  }
}

/** The copy of a text that V8 keeps for property names. It compares by address, and keeps no longer text alive. */
export function interned(text: string): string {
  const holder = Object.create(null);
  holder[text] = null;
  return Object.keys(holder)[0];
}
