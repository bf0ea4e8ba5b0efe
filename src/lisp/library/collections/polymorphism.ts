import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { machine, type Running, spend } from "../../machine.ts";
import { get, itemAt, mapOf, toFn } from "../../values/access.ts";
import { HashMap, HashSet } from "../../values/hashed.ts";
import { equals, identityOf } from "../../values/identity.ts";
import { attach, metaOf } from "../../values/metadata.ts";
import { toSource } from "../../values/print.ts";
import { Cells, List, toArray } from "../../values/sequence.ts";
import { type Table, tableOf } from "../../values/table.ts";
import { Trie } from "../../values/trie.ts";
import {
  type Fn,
  isArray,
  isMap,
  isRecord,
  isVector,
  type KeyValue,
  LispMap,
  LispSet,
  Reach,
  Sequence,
  Sym,
  type Value,
} from "../../values/types.ts";
import { andThen } from "../stage.ts";
import { isSubclass } from "./protocols.ts";
import { Slot } from "./state.ts";

/** Each scope has its own hierarchy: a map from a tag to the set of its parents. */
const hierarchies = new WeakMap<Running, Slot<LispMap>>();

function hierarchy(): Slot<LispMap> {
  const known = hierarchies.get(machine.running) ?? new Slot<LispMap>(HashMap.of([]));
  hierarchies.set(machine.running, known);
  return known;
}

const parentsOf = (tag: Value): readonly Value[] => toArray(get(hierarchy().value, [tag]));
const ancestorsOf = (tag: Value): Value[] => parentsOf(tag).flatMap((parent) => [parent, ...ancestorsOf(parent)]);
const setOrNil = (items: readonly Value[]): Value => (items.length > 0 ? HashSet.of(items) : null);

function isA(child: Value, parent: Value): boolean {
  spend(1);
  if (equals(child, parent) || isSubclass(child, parent)) return true;
  if (parentsOf(child).some((nearer) => isA(nearer, parent))) return true;
  if (!isVector(child) || !isVector(parent) || child.length !== parent.length) return false;
  return toArray(child).every((item, index) => isA(item, itemAt(parent, index)));
}

function derive(child: Value, parent: Value): null {
  if (isA(parent, child))
    raise("IllegalArgumentException", `Cyclic derivation: ${toSource(parent)} is already a ${toSource(child)}.`);
  hierarchy().set(hierarchy().value.set([child], HashSet.of([...parentsOf(child), parent])));
  return null;
}

function descendantsOf(tag: Value): Value {
  const children = (toArray(hierarchy().value) as KeyValue[]).map(([key]) => (key as Value[])[0]);
  return setOrNil(children.filter((child) => !equals(child, tag) && isA(child, tag)));
}

const methodTables = new WeakMap<object, Slot<Table>>();

const methodsOf = (multi: Value): Slot<Table> => methodTables.get(multi as object) ?? wrongType("a multimethod", multi);
const rowsOf = (table: Table): KeyValue[] => table.rows().map((row) => [row.key, row.value]);

function multimethod(name: string, dispatch: Value, fallback: Value): Fn {
  const methods = new Slot(tableOf([]));
  const methodFor = (tag: Value): Value => {
    const exact = methods.value.find(identityOf(tag));
    if (exact) return exact.value;
    const inherited = rowsOf(methods.value).filter(([key]) => isA(tag, key));
    const nearest = inherited.find(([key]) => inherited.every(([other]) => isA(key, other)));
    if (nearest) return nearest[1];
    const which = inherited.length > 0 ? "Multiple methods" : "No method";
    const method = inherited.length > 0 ? undefined : methods.value.find(identityOf(fallback));
    return (
      method?.value ??
      raise(
        "IllegalArgumentException",
        `${which} in multimethod '${name}' for dispatch value: ${tag === null ? "null" : toSource(tag)}`,
      )
    );
  };
  const classify = toFn(dispatch);
  const multi: Fn = (...args) => andThen(classify(...args), (tag) => toFn(methodFor(tag))(...args));
  // A method that calls a tool may be added later.
  multi.reach = Reach.open;
  methodTables.set(multi, methods);
  return multi;
}

function changeMethods(multi: Value, change: (table: Table) => Table): Value {
  const methods = methodsOf(multi);
  methods.set(change(methods.value));
  return multi;
}

/** Another object that is equal to `value`, for metadata to be attached to. */
function twin(value: Value): Value {
  if (isArray(value)) return toArray(value).slice();
  if (isRecord(value)) return { ...value };
  if (value instanceof Sequence) return new (value instanceof List ? List : Cells)([], 0, value);
  if (typeof value === "function") return Object.assign((...args: Value[]) => (value as Fn)(...args), value);
  if (value instanceof Trie || value instanceof LispMap || value instanceof LispSet || value instanceof Sym) {
    return Object.assign(Object.create(Object.getPrototypeOf(value)), value);
  }
  return wrongType("a collection, symbol or function to attach metadata to", value);
}

const withMeta = (value: Value, meta: Value): Value =>
  meta === null || isMap(meta) ? attach(twin(value), meta) : wrongType("a map", meta);

export const polymorphism = [
  define("derive", "[child parent]", "Makes one tag a kind of another, for isa? and multimethods.", derive),
  define("isa?", "[child parent]", "Whether child is parent, or derives from it.", isA),
  define("parents", "[tag]", "The tags that this one derives from directly.", (tag: Value) => setOrNil(parentsOf(tag))),
  define("ancestors", "[tag]", "The tags that this one derives from.", (tag: Value) => setOrNil(ancestorsOf(tag))),
  define("descendants", "[tag]", "The tags that derive from this one.", descendantsOf),
  define("methods", "[multi]", "A multimethod's functions, by dispatch value.", (multi: Value) =>
    mapOf(rowsOf(methodsOf(multi).value)),
  ),
  define(
    "get-method",
    "[multi tag]",
    "The method that was defined for exactly this dispatch value, or nil.",
    (multi: Value, tag: Value) => methodsOf(multi).value.find(identityOf(tag))?.value ?? null,
  ),
  define("remove-method", "[multi tag]", "Removes one method of a multimethod.", (multi: Value, tag: Value) =>
    changeMethods(multi, (table) => table.delete(identityOf(tag))),
  ),
  define("with-meta", "[x map]", "An equal value with this metadata.", withMeta),
  define(
    "vary-meta",
    "[x f & args]",
    "An equal value whose metadata is (f metadata args…).",
    (x: Value, f: Fn, ...args: Value[]) => andThen(f(metaOf(x), ...args), (meta) => withMeta(x, meta)),
  ),
];

export const multimethodInternals = [
  define("internal/multi", "[name dispatch default]", "What defmulti defines.", multimethod),
  define(
    "internal/add-method",
    "[multi tag method]",
    "What defmethod does.",
    (multi: Value, tag: Value, method: Value) =>
      changeMethods(multi, (table) => table.set(identityOf(tag), tag, method)),
  ),
];
