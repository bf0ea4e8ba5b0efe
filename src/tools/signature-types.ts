import type { ParsedSignature } from "../lisp/signatures/parse-literal.ts";
import type { Registered, Untyped } from "./register.ts";

// The TypeScript types of a signature that is a string literal. They differ by direction, since whatever the host gives
// is made into data first: it may give a `Date` for a `:datetime`, but it always gets a string.

/** What the host gets: a tool's arguments, an agent's result, and the result that `undo` is shown. */
interface Received {
  any: Untyped;
  string: string;
  keyword: string;
  fn: string;
  int: Registered<"integer", number>;
  float: number | Registered<"integer", number>;
  decimal: string;
  datetime: string;
  bool: boolean;
  map: Record<string, Untyped>;
  nil: null;
}

/** What the host gives an agent. `"42"` would pass for an `:int` too, but in code it is more likely a mistake. */
interface Input extends Omit<Received, "any" | "int" | "float" | "decimal" | "datetime" | "map" | "nil"> {
  any: unknown;
  int: number | bigint;
  float: number | bigint;
  decimal: string | number | bigint | JsonText;
  datetime: string | Date;
  map: object;
  nil: null | undefined;
}

/** Such as a `Date`, a `URL` or a library's decimal. */
type JsonText = { toJSON(): string };

/** What a tool gives back, which is often a library's own objects. */
interface Returned extends Omit<Input, "string" | "datetime" | "nil"> {
  string: string | JsonText | Uint8Array | ArrayBuffer;
  datetime: string | JsonText;
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that returns nothing gives nil
  nil: null | undefined | void;
}

interface Scalars {
  received: Received;
  input: Input;
  returned: Returned;
}

type Direction = keyof Scalars;

interface Field {
  name: string;
  type: unknown;
  optional: boolean;
}

/** Makes an editor show the fields, and not the names of the types that made them. */
type Flat<Type> = { [Name in keyof Type]: Type[Name] } & {};

type ObjectOf<Fields extends Field, Way extends Direction> = Flat<
  { [One in Fields as One["optional"] extends false ? One["name"] : never]: TypeOf<One["type"], Way> } & {
    [One in Fields as One["optional"] extends true ? One["name"] : never]?:
      | TypeOf<One["type"], Way>
      | (Way extends "received" ? null : null | undefined);
  }
>;

type Camel<Name> = Name extends `${infer Head}_${infer Tail}` ? `${Head}${Capitalize<Camel<Tail>>}` : Name & string;

type Snake<Name, Done extends string = ""> = Name extends `${infer First}${infer Rest}`
  ? Snake<Rest, `${Done}${First extends "-" ? "_" : First extends Lowercase<First> ? First : `_${Lowercase<First>}`}`>
  : Done;

type Renamed<Shape, Respelled> = keyof Respelled extends keyof Shape
  ? never
  : Flat<Respelled & { [Name in Exclude<keyof Shape, keyof Respelled>]?: never }>;

/** A field matches whatever its spelling, so a database's `order_id` and a service's `orderId` both fit `order-id`. */
type Spellings<Shape> =
  | Shape
  | Renamed<Shape, { [Name in keyof Shape as Snake<Name>]: Shape[Name] }>
  | Renamed<Shape, { [Name in keyof Shape as Camel<Snake<Name>>]: Shape[Name] }>;

type ListOf<Item, Way> = Way extends "received"
  ? Item[]
  : Way extends "input"
    ? readonly Item[]
    : readonly Item[] | ReadonlySet<Item> | (number extends Item ? ArrayBufferView & ArrayLike<Item> : never);

type TypeOf<Type, Way extends Direction> = Type extends { kind: infer Kind extends keyof Received }
  ? Scalars[Way][Kind]
  : Type extends { of: infer Item }
    ? ListOf<TypeOf<Item, Way>, Way>
    : Type extends { fields: infer Fields extends Field[] }
      ? Way extends "returned"
        ? Spellings<ObjectOf<Fields[number], Way>>
        : ObjectOf<Fields[number], Way>
      : Type extends { values: (infer Value)[] }
        ? Value
        : Type extends { options: (infer Option)[] }
          ? TypeOf<Option, Way>
          : never;

/** The type of a signature's parameters, or `Otherwise` if the compiler cannot read it. */
export type ParamsIn<Text extends string, Way extends Direction, Otherwise> =
  ParsedSignature<Text> extends { params: infer Params }
    ? [Params, Way] extends [{ fields: [] }, "input"]
      ? Record<string, never>
      : TypeOf<Params, Way>
    : Otherwise;

/** The type of a signature's result, or `Otherwise` if the compiler cannot read it. */
export type ResultIn<Text extends string, Way extends Direction, Otherwise> =
  ParsedSignature<Text> extends { returns: infer Returns } ? TypeOf<Returns, Way> : Otherwise;

/** The signature itself, or what is wrong with it, which the compiler then quotes in its error. */
export type WellFormed<Text extends string> =
  ParsedSignature<Text> extends string ? `Bad signature: ${ParsedSignature<Text> & string}` : Text;

type Literals = "" | 0 | true | Literals[] | { [name: string]: Literals };

/**
 * Comes to nothing. The compiler reads what `run` returns before it has settled `Text`, and would widen `"open"` to
 * `string`, which fits no enum, unless it sees a chance that literals are wanted.
 */
export type KeepingLiterals<Text> = [Text] extends [never] ? Literals : never;

/** Lets through a result of type `unknown`, such as a response's JSON. The signature checks it when it comes. */
export type Unchecked<Text, Given> = string extends Text ? never : unknown extends Given ? Given : never;
