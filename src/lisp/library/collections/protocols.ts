import { define } from "../../builtin.ts";
import { mention, raise, wrongArity, wrongType } from "../../errors.ts";
import { conj, lookup, toFn } from "../../values/access.ts";
import { HashMap } from "../../values/hashed.ts";
import { RecordType, TypedMap } from "../../values/typed.ts";
import {
  type Fn,
  type KeyValue,
  Keyword,
  type LispMap,
  Opaque,
  Reach,
  typeName,
  type Value,
} from "../../values/types.ts";
import { Setting } from "../java/constants.ts";
import { Slot } from "./state.ts";

/** The classes that a protocol can be extended to, for each kind of value, most specific first. */
const CLASSES = new Map(
  Object.entries({
    integer: "Long Integer BigInt Number",
    float: "Double Float Number",
    BigDecimal: "BigDecimal Number",
    string: "String CharSequence",
    boolean: "Boolean",
    keyword: "Keyword Named",
    symbol: "Symbol Named",
    character: "Character",
    function: "Fn IFn",
    vector: "PersistentVector APersistentVector IPersistentVector Sequential List IPersistentCollection Collection",
    sequence: "PersistentList IPersistentList LazySeq ISeq Sequential List IPersistentCollection Collection",
    map: "PersistentArrayMap PersistentHashMap APersistentMap IPersistentMap Map IPersistentCollection",
    set: "PersistentHashSet APersistentSet IPersistentSet Set IPersistentCollection Collection",
  }).map(([kind, names]) => [kind, names.split(" ")]),
);

const className = (value: Value): string | undefined =>
  value instanceof Setting && value.typeName === "Class" ? value.name : undefined;

export function isSubclass(child: Value, parent: Value): boolean {
  const [below, above] = [className(child), className(parent)];
  if (below === undefined || above === undefined) return false;
  return (
    above === "Object" ||
    [...CLASSES.values()].some((names) => names.includes(below) && names.indexOf(above) > names.indexOf(below))
  );
}

class Protocol extends Opaque {
  readonly typeName = "protocol";
  readonly name: string;
  /** From a class's name, or a record type, to a map of its methods. */
  readonly implementations = new Slot<LispMap>(HashMap.of([]));

  constructor(name: string) {
    super();
    this.name = name;
  }

  methodsFor(value: Value): Value | undefined {
    const kind = typeName(value);
    const own = value instanceof TypedMap ? [value.type, value.type.name] : [];
    const classes = value === null ? [kind] : [...own, ...(CLASSES.get(kind) ?? [kind]), "Object"];
    const { value: known } = this.implementations;
    return classes.map((name) => known.get(name)).find((methods) => methods !== undefined);
  }

  toText(): string {
    return this.name;
  }
}

const protocolOf = (value: Value): Protocol => (value instanceof Protocol ? value : wrongType("a protocol", value));

function protocolFunction(protocol: Protocol, name: string): Fn {
  const key = new Keyword(name);
  const fn: Fn = (...args) => {
    if (args.length === 0) wrongArity(name, 0, "at least one");
    const method = lookup(protocol.methodsFor(args[0]) ?? null, key);
    if (method !== undefined) return toFn(method)(...args);
    const kind = args[0] instanceof TypedMap ? args[0].type.name : typeName(args[0]);
    return raise(
      "IllegalArgumentException",
      `No implementation of method: :${name} of protocol: ${protocol.name} found for ${kind}.`,
    );
  };
  // An implementation that calls a tool may be added later.
  fn.reach = Reach.open;
  return fn;
}

function extend(type: Value, protocol: Value, methods: Value): null {
  const { implementations } = protocolOf(protocol);
  implementations.set(implementations.value.set(type, methods));
  return null;
}

function record(type: RecordType, values: Value): Value {
  const blank = HashMap.of(type.fields.map((field): KeyValue => [field, null]));
  return conj(new TypedMap(type, blank.table), values);
}

export const fieldReader = (name: string) =>
  define(`.-${name}`, "[record]", "A field of a record.", (value: Value) => {
    const found = value instanceof TypedMap ? value.get(name) : undefined;
    return found === undefined
      ? raise("IllegalArgumentException", `There is no field or method ${name} on ${mention(value)}.`)
      : found;
  });

export const protocols = [
  define(
    "satisfies?",
    "[protocol x]",
    "Whether the protocol has been extended to x's type.",
    (protocol: Value, x: Value) => protocolOf(protocol).methodsFor(x) !== undefined,
  ),
  define("record?", "[x]", "Whether x is of a type that defrecord made.", (x: Value) => x instanceof TypedMap),
];

export const protocolInternals = [
  define("internal/protocol", "[name]", "What defprotocol defines.", (name: string) => new Protocol(name)),
  define("internal/protocol-function", "[protocol name]", "One function of a protocol.", protocolFunction),
  define("internal/extend", "[type protocol methods]", "Implements a protocol for a type.", extend),
  define(
    "internal/record-type",
    "[name fields]",
    "What defrecord defines.",
    (name: string, fields: Keyword[]) => new RecordType(name, fields),
  ),
  define("internal/record", "[type map]", "A map of a record type.", record),
];
