import { constant, define } from "../../builtin.ts";
import { exceptionClasses, qualified, Thrown } from "../../errors.ts";
import { get, lookup, nth, toEntry } from "../../values/access.ts";
import { compare } from "../../values/compare.ts";
import { equals } from "../../values/identity.ts";
import { isNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { count, isEmpty, toArray } from "../../values/sequence.ts";
import { RecordType, TypedMap } from "../../values/typed.ts";
import {
  isMap,
  isSequential,
  isVector,
  Keyword,
  LispSet,
  look,
  Sym,
  typeName,
  type Value,
} from "../../values/types.ts";
import { subvec } from "../collections/positions.ts";
import { asIndex, asInstance } from "../operands.ts";
import { Setting } from "./constants.ts";
import { type Method, methodsOf } from "./methods.ts";

class JavaClass extends Setting {
  constructor(name: string) {
    super("Class", name);
  }

  override toText(): string {
    return `class ${qualified(this.name)}`;
  }

  override toSource(): string {
    return qualified(this.name);
  }
}

const BY_TYPE = new Map(
  Object.entries({
    string: "String",
    integer: "Long",
    float: "Double",
    boolean: "Boolean",
    character: "Character",
    keyword: "Keyword",
    symbol: "Symbol",
    vector: "PersistentVector",
    map: "PersistentArrayMap",
    set: "PersistentHashSet",
    sequence: "LazySeq",
    function: "Fn",
  }),
);

const isCollection = (x: Value): boolean => isSequential(x) || x instanceof LispSet;

const SUPERTYPES = new Map<string, (x: Value) => boolean>(
  Object.entries({
    Object: (x: Value) => x !== null,
    Number: isNumber,
    CharSequence: (x: Value) => typeof x === "string",
    Map: isMap,
    IPersistentMap: isMap,
    List: isSequential,
    Sequential: isSequential,
    Collection: isCollection,
    Set: (x: Value) => x instanceof LispSet,
    IPersistentVector: isVector,
    IPersistentSet: (x: Value) => x instanceof LispSet,
    IPersistentCollection: (x: Value) => isCollection(x) || isMap(x),
    ISeq: (x: Value) => isSequential(x) && !isVector(x),
    IFn: (x: Value) =>
      typeof x === "function" || x instanceof Keyword || isMap(x) || isVector(x) || x instanceof LispSet,
    Integer: () => false,
    Float: () => false,
  }),
);

const OTHERS = [
  "BigDecimal",
  "Pattern",
  "UUID",
  "Date",
  "Instant",
  "LocalDate",
  "LocalTime",
  "LocalDateTime",
  "ZonedDateTime",
  "OffsetDateTime",
  "YearMonth",
  "Duration",
  "Period",
];

const classOf = (x: Value): JavaClass | null =>
  x === null ? null : new JavaClass(BY_TYPE.get(typeName(x)) ?? typeName(x));

const typeOf = (x: Value): Value => (x instanceof TypedMap ? x.type : classOf(x));

function isInstance(type: Value, x: Value): boolean {
  if (type instanceof RecordType) return typeOf(x) === type;
  const { name } = asInstance(type, JavaClass, "a class");
  return SUPERTYPES.get(name)?.(look(x)) ?? (x instanceof Thrown ? x.isA(name) : classOf(x)?.name === name);
}

export const classes = [
  define("type", "[x]", "The class that Clojure would give, such as java.lang.String.", typeOf, {
    aliases: ["class"],
  }),
  define("instance?", "[class x]", "Whether x is of this class.", isInstance),
  ...[...BY_TYPE.values(), ...SUPERTYPES.keys(), ...OTHERS, ...exceptionClasses.keys()].map((name) =>
    constant(name, "A class, for instance? and type.", () => new JavaClass(name)),
  ),
];

export const mapMethods = methodsOf<Value>("a map", isMap, {
  containsKey: [1, (map, key) => lookup(map, key) !== undefined],
  get: [1, get],
  getOrDefault: [2, get],
  size: [0, count],
  isEmpty: [0, isEmpty],
});

export const collectionMethods = methodsOf<Value>("a collection", isCollection, {
  contains: [
    1,
    (coll, x) => (coll instanceof LispSet ? coll.get(x) !== undefined : toArray(coll).some((item) => equals(item, x))),
  ],
  indexOf: [1, (coll, x) => toArray(coll).findIndex((item) => equals(item, x))],
  lastIndexOf: [1, (coll, x) => toArray(coll).findLastIndex((item) => equals(item, x))],
  get: [1, (coll, index) => nth(coll, asIndex(index))],
  subList: [2, (coll, from, to) => subvec(toArray(coll), from, to)],
  ...Object.fromEntries(
    ["iterator", "stream", "boxed", "toArray", "toList"].map((name): [string, Method<Value>] => [name, [0, toArray]]),
  ),
  size: [0, count],
  isEmpty: [0, isEmpty],
});

export const commonMethods = [
  methodsOf<JavaClass>("a class", (value) => value instanceof JavaClass, {
    getName: [0, ({ name }) => qualified(name)],
    getSimpleName: [0, ({ name }) => name],
  }),
  methodsOf<Keyword | Sym>("a keyword", (value) => value instanceof Keyword || value instanceof Sym, {
    getName: [0, ({ name }) => name.slice(name.indexOf("/") + 1)],
  }),
  methodsOf<Thrown>("an exception", (value) => value instanceof Thrown, {
    getMessage: [0, ({ message }) => message],
    getLocalizedMessage: [0, ({ message }) => message],
    getCause: [0, ({ cause }) => cause],
    getData: [0, ({ data }) => data],
  }),
  mapMethods,
  collectionMethods,
  methodsOf<Value>("a map entry", isVector, {
    getKey: [0, (entry) => toEntry(entry)[0]],
    getValue: [0, (entry) => toEntry(entry)[1]],
  }),
  methodsOf<Value>("any value", (value) => value !== null, {
    toString: [0, toText] as const,
    equals: [1, equals],
    compareTo: [1, compare],
    getClass: [0, typeOf],
  }),
];
