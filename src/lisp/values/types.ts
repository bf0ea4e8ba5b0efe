import type { Data } from "../../data/data.ts";
import { Halt } from "../machine.ts";
import { Trie } from "./trie.ts";

/**
 * JSON data is a value as it stands: an array is a vector, and a plain object (a record) is a map with keyword keys.
 * A safe integer is an integer and any other number a float; a float with a whole value is boxed to stay one,
 * and so is the quotient of two integers.
 * Nothing mutates a value once a program can see it, and `undefined` is never one.
 */
export type Value =
  | null
  | boolean
  | number
  | bigint
  | string
  | BoxedFloat
  | Keyword
  | Sym
  | Char
  | Vector
  | LispRecord
  | LispMap
  | LispSet
  | Sequence
  | Fn
  | Opaque
  | Pending;

export type Vector = readonly Value[] | Trie<Value>;
export type LispRecord = { readonly [key: string]: Value };
export type KeyValue = readonly [key: Value, value: Value];

/** An entry as a map gives it: a vector like any other, but for `map-entry?`. */
export function entry(key: Value, value: Value): KeyValue {
  const pair: KeyValue & { fromMap?: true } = [key, value];
  pair.fromMap = true;
  return pair;
}

export const isEntry = (value: Value): value is KeyValue => Array.isArray(value) && "fromMap" in value;

/** Returned in place of a value by a call that has suspended. See suspension.ts. */
export const WAITING: unique symbol = Symbol("waiting");
export type Result = Value | typeof WAITING;

/** Whether calling something can suspend: never, only through a function it is given, or by asking the gate. */
export const Reach = { plain: 0, open: 1, gate: 2 } as const;
export type Reach = (typeof Reach)[keyof typeof Reach];

export interface Fn {
  (...args: Value[]): Result;
  /** Absent on a plain function. */
  reach?: Reach;
  /** How to write the function down again, for when it travels to another agent. */
  origin?: Origin;
  /** By arity, how it reads each parameter. Absent unless it stops early in one. */
  reads?: ParamDemand[][];
}

/** Whole; or `wanted` items, after which `by` stops; or, with no `by`, no further than the function's result is read. */
export type ParamDemand = "whole" | { by?: string | undefined; wanted: number };

export type Origin =
  | { name: string }
  | { combinator: string; args: readonly Value[] }
  | {
      source: () => string;
      /** The first `captured` are outer locals, and the rest are definitions. */
      names: readonly string[];
      captured: number;
      values: () => (Value | undefined)[];
      scope: { aliases: ReadonlyMap<string, string>; input(name: string): Value };
    };

export class BoxedFloat {
  readonly value: number;
  constructor(value: number) {
    this.value = value;
  }
}

/** Keywords are compared by name and never interned, so that one program's keys do not outlive it. */
export class Keyword {
  /** With its namespace, if any: `a/b`. */
  readonly name: string;
  /** It stands in a program's source. Only such a key stands for its twin, and a wide record is updated quickly under it. */
  readonly isWritten: boolean;
  #underscored: Keyword | undefined;
  constructor(name: string, isWritten = false) {
    this.name = name;
    this.isWritten = isWritten;
  }

  /** With `_` for each `-`, or itself if it has none. */
  get underscored(): Keyword {
    this.#underscored ??= this.name.includes("-") ? new Keyword(this.name.replaceAll("-", "_")) : this;
    return this.#underscored;
  }
}

export class Sym {
  readonly name: string;
  constructor(name: string) {
    this.name = name;
  }
}

/** One UTF-16 code unit, as in Java. */
export class Char {
  private static readonly all = new Array<Char>(256);
  readonly text: string;
  private constructor(text: string) {
    this.text = text;
  }
  static of(text: string): Char {
    const code = text.charCodeAt(0);
    Char.all[code] ??= new Char(text);
    return Char.all[code];
  }
}

/** Stands for the result of a held write. It can be carried about; looking at it halts the branch. */
export class Pending {
  readonly write: number;
  /** The part of that result which it stands for. */
  readonly path: (string | number)[];
  constructor(write: number, path: (string | number)[] = []) {
    this.write = write;
    this.path = path;
  }
}

/** Every function that learns anything about a value, even its type, passes it through here first. */
export function look<T>(value: T): T {
  if (value instanceof Pending) throw new Halt("pending");
  return value;
}

export function truthy(value: Value): boolean {
  return value === true || (value !== false && look(value) !== null);
}

/** A list or a sequence, realised one chunk at a time. */
export abstract class Sequence {
  /** The count if it is known without realising anything, `Infinity` if there is no end, else -1. */
  abstract readonly size: number;
  /** The first chunk, or null when the sequence is empty. */
  abstract force(): Chunk | null;
}

/** At least one item, `items[start]` onwards, and then whatever follows. */
export interface Chunk {
  readonly items: readonly Value[];
  readonly start: number;
  readonly next: Sequence | null;
}

export abstract class LispMap {
  abstract readonly size: number;
  abstract get(key: Value): Value | undefined;
  /** The key as the map holds it, with its value. */
  abstract find(key: Value): KeyValue | undefined;
  abstract set(key: Value, value: Value): LispMap;
  abstract delete(key: Value): LispMap;
  abstract entries(): Sequence;
  abstract empty(): LispMap;
  /** For a map that does something other than a lookup when called. */
  callable?(): Fn;
}

export abstract class LispSet {
  abstract readonly size: number;
  /** The member equal to `item`. */
  abstract get(item: Value): Value | undefined;
  abstract add(item: Value): LispSet;
  abstract delete(item: Value): LispSet;
  abstract members(): Sequence;
  abstract empty(): LispSet;
}

/** Every other kind of value (regexes, dates, atoms, exceptions) says here how it behaves. */
export abstract class Opaque {
  abstract readonly typeName: string;
  /** What `str` gives. */
  abstract toText(): string;
  /** What `pr-str` gives. */
  toSource(): string {
    return `#object[${this.typeName} ${JSON.stringify(this.toText())}]`;
  }
  /** What the host receives. */
  toData(): Data {
    return this.toText();
  }
  /** Values of one type with the same identity are equal. Without one, a value equals only itself. */
  identity?(): string;
  /** Undefined when the two cannot be ordered. */
  compareTo?(other: Value): number | undefined;
  /** What a reference holds now. */
  held?(): Value;
  callable?(): Fn;
}

export function isRecord(value: Value): value is LispRecord {
  if (typeof value !== "object" || value === null) return false;
  // Only a record can have a key of its own by that name.
  return value.constructor === Object || Object.hasOwn(value, "constructor");
}

export const isArray = Array.isArray as (value: unknown) => value is readonly Value[];
export const isVector = (value: Value): value is Vector => isArray(value) || value instanceof Trie;
export const isMap = (value: Value): value is LispRecord | LispMap => value instanceof LispMap || isRecord(value);
export const isSequential = (value: Value): value is Vector | Sequence => isVector(value) || value instanceof Sequence;

export function typeName(value: Value): string {
  if (look(value) === null) return "nil";
  if (typeof value === "number") return Number.isSafeInteger(value) ? "integer" : "float";
  if (typeof value === "bigint") return "integer";
  if (typeof value !== "object") return typeof value;
  if (value instanceof BoxedFloat) return "float";
  if (value instanceof Keyword) return "keyword";
  if (value instanceof Sym) return "symbol";
  if (value instanceof Char) return "character";
  if (value instanceof Opaque) return value.typeName;
  if (value instanceof Sequence) return "sequence";
  if (value instanceof LispSet) return "set";
  return isVector(value) ? "vector" : "map";
}
