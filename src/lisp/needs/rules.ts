import { isArray, isRecord, type Value } from "../values/types.ts";
import {
  call,
  constantOf,
  eachPart,
  expose,
  type Flow,
  itemsOf,
  listOf,
  mapOf,
  nameOf,
  positionIn,
  tupleOf,
  union,
  valueAt,
  WHOLE,
} from "./flow.ts";

// How library functions pass on the values that they are given. A function with no rule needs all of its arguments
// whole, so a missing rule only costs time. A rule must expose whatever its function could compare, print or hash.

/** Undefined for a call that the rule does not cover. */
type Rule = (...args: Flow[]) => Flow | undefined;

export const rules = new Map<string, Rule>();

/** `counts` are the numbers of arguments that it covers; with none, it covers any. */
function rule(names: string, counts: number[], follow: Rule): void {
  const covered: Rule = (...args) =>
    counts.length === 0 || counts.includes(args.length) ? follow(...args) : undefined;
  for (const name of names.split(" ")) rules.set(name, covered);
}

/** Given only a callback, each of these is a transducer. */
const STAGES = new Set("map keep filter remove mapcat take take-while drop drop-while map-indexed".split(" "));

export function callBuiltin(name: string, args: Flow[]): Flow {
  if (args.length === 1 && STAGES.has(name)) return transducer(args, (coll) => callBuiltin(name, [...args, coll]));
  return rules.get(name)?.(...args) ?? expose(...args);
}

const transducer = (parts: Flow[], through: (coll: Flow) => Flow): Flow => [
  { kind: "function", through, call: (args) => expose(...parts, ...args), expose: () => expose(...parts) },
];

const throughOf = ([only, ...others]: Flow) =>
  others.length === 0 && only?.kind === "function" ? only.through : undefined;

const keysOf = (path: Flow): Flow[] | undefined => {
  const keys = constantOf(path);
  return isArray(keys) ? keys.map((value): Flow => [{ kind: "constant", value }]) : undefined;
};

/** Passes on `result` once `looked` has been accounted for. */
const after = (_looked: Flow, result: Flow): Flow => result;
const relisted = (coll: Flow): Flow => listOf(itemsOf(coll));
const onItems = (f: Flow, coll: Flow): Flow => call(f, [itemsOf(coll)]);
const isEmptyRecord = (value: Value | undefined): boolean =>
  value !== undefined && isRecord(value) && Object.keys(value).length === 0;

// Reading.
rule("identity doall", [1], (x) => x);
rule("nil? some? not boolean", [1], () => WHOLE);
rule("get", [2, 3], (coll, key, absent = WHOLE) => union([valueAt(coll, key), absent]));
rule("get-in", [2, 3], (coll, path, absent = WHOLE) => {
  const keys = keysOf(path);
  return keys && union([keys.reduce((found, key) => valueAt(found, key), coll), absent]);
});
rule("contains?", [2], (coll, key) => (nameOf(key) === undefined ? undefined : after(valueAt(coll, key), WHOLE)));
rule("select-keys", [2], (map, path) => {
  const keys = keysOf(path);
  if (!keys?.every((key) => nameOf(key) !== undefined)) return undefined;
  return union([WHOLE, ...keys.map((key) => mapOf(valueAt(map, key), nameOf(key)))]);
});
rule("nth", [2, 3], (coll, index, absent = WHOLE) =>
  union([positionIn(coll, constantOf(index)), absent, expose(index)]),
);
rule("first key", [1], (coll) => union([positionIn(coll, 0), WHOLE]));
rule("second val", [1], (coll) => union([positionIn(coll, 1), WHOLE]));
rule("last peek", [1], (coll) => union([itemsOf(coll), WHOLE]));
rule("count empty?", [1], (coll) => after(itemsOf(coll), WHOLE));
rule("not-empty", [1], (coll) => after(itemsOf(coll), union([coll, WHOLE])));
rule("keys", [1], (map) => listOf(positionIn(itemsOf(map), 0)));
rule("vals", [1], (map) => listOf(positionIn(itemsOf(map), 1)));

// Patterns. One for a map reads a sequence as keys and values.
rule("internal/as-map", [1], (x) => eachPart(x, (part) => (part.kind === "item" ? expose([part]) : [part])));
rule("internal/in-order", [1], (x) => x);
rule("internal/rest", [2], relisted);

// Sequences.
rule("seq vec rest next reverse butlast", [1], relisted);
rule("take drop take-last drop-last take-nth", [2], (n, coll) => after(expose(n), relisted(coll)));
rule("concat", [], (...colls) => listOf(union(colls.map(itemsOf))));
rule("cons", [2], (x, coll) => listOf(union([x, itemsOf(coll)])));
rule("vector", [], (...items) => tupleOf(items));
rule("partition partition-all", [2, 3], (...args) =>
  after(expose(...args.slice(0, -1)), listOf(relisted(args[args.length - 1]))),
);
rule("filter filterv remove take-while drop-while", [2], (pred, coll) => after(onItems(pred, coll), relisted(coll)));
rule("every? not-any? not-every?", [2], (pred, coll) => after(onItems(pred, coll), WHOLE));
rule("some", [2], (pred, coll) => union([onItems(pred, coll), WHOLE]));
rule("map mapv keep", [2, 3], (f, ...colls) => listOf(call(f, colls.map(itemsOf))));
rule("map-indexed keep-indexed", [2], (f, coll) => listOf(call(f, [WHOLE, itemsOf(coll)])));
rule("mapcat", [2], (f, coll) => relisted(onItems(f, coll)));
rule("internal/for", [4], (f, coll, _, nested) => (constantOf(nested) ? relisted : listOf)(onItems(f, coll)));
rule("reduce", [3], (f, initial, coll) => expose(initial, call(f, [WHOLE, itemsOf(coll)])));

// By a key, which is compared or added up.
const keyed = (keyfn: Flow, coll: Flow): Flow => after(expose(onItems(keyfn, coll)), itemsOf(coll));

rule("sort-by", [2, 3], (keyfn, ...rest) =>
  after(expose(...rest.slice(0, -1)), listOf(keyed(keyfn, rest[rest.length - 1]))),
);
rule("sort", [2], (cmp, coll) => {
  // A keyword there, such as :desc, is not called.
  if (cmp.some(({ kind }) => kind !== "function")) return undefined;
  return after(expose(call(cmp, [itemsOf(coll), itemsOf(coll)])), relisted(coll));
});
rule("distinct-by", [2], (keyfn, coll) => listOf(keyed(keyfn, coll)));
rule("partition-by", [2], (keyfn, coll) => listOf(listOf(keyed(keyfn, coll))));
rule("group-by", [2], (keyfn, coll) => mapOf(listOf(keyed(keyfn, coll))));
rule("sum-by avg-by", [2], (keyfn, coll) => after(keyed(keyfn, coll), WHOLE));
rule("min-by max-by", [2], (keyfn, coll) => union([keyed(keyfn, coll), WHOLE]));
rule("apply", [3], ([f, ...others], keyfn, coll) => {
  const isByKey = others.length === 0 && f?.kind === "function" && (f.name === "max-key" || f.name === "min-key");
  return isByKey ? keyed(keyfn, coll) : undefined;
});

// Maps. With a key that is a name, a vector in place of the map is an error.
function assoc(map: Flow, ...keyvals: Flow[]): Flow | undefined {
  const names = keyvals.filter((_, index) => index % 2 === 0).map(nameOf);
  if (keyvals.length % 2 !== 0 || names.includes(undefined)) return undefined;
  return union([map, ...names.map((name, index) => mapOf(keyvals[2 * index + 1], name))]);
}

rule("assoc", [], assoc);
rule(
  "update",
  [3, 4],
  (map, key, f, ...args) => assoc(map, key, call(f, [valueAt(map, key), ...args])) ?? expose(map, key, f, ...args),
);
rule("dissoc", [], (map, ...keys) => after(expose(...keys), map));
rule("zipmap", [2], (keys, values) => after(expose(keys), mapOf(itemsOf(values))));
rule("update-vals", [2], (map, f) =>
  map.some(({ kind }) => kind === "item" || kind === "input") ? undefined : mapOf(call(f, [valueAt(map, WHOLE)])),
);
rule("sequence", [2], (xform, coll) => throughOf(xform)?.(coll));
rule("transduce", [3, 4], (xform, f, ...rest) => {
  const made = throughOf(xform)?.(rest[rest.length - 1]);
  return made && expose(f, made, ...rest.slice(0, -1));
});
rule("into", [2, 3], (target, second, third) => {
  const source = third ? throughOf(second)?.(third) : second;
  if (!source) return undefined;
  const [empty, items] = [constantOf(target), itemsOf(source)];
  if (isArray(empty) && empty.length === 0) return listOf(items);
  // An item may be a map or a sequence of entries, in place of an entry.
  const isEntry = items.every((part) => part.kind === "whole" || (part.kind === "item" && part.index !== undefined));
  if (!isEmptyRecord(empty) || !isEntry) return expose(target, source);
  return after(expose(positionIn(items, 0)), mapOf(positionIn(items, 1)));
});

// Functions of functions.
const combining =
  (combine: (fs: Flow[], args: Flow[]) => Flow): Rule =>
  (...fs) => [{ kind: "function", call: (args) => combine(fs, args), expose: () => expose(...fs) }];

rule(
  "juxt",
  [],
  combining((fs, args) => tupleOf(fs.map((f) => call(f, args)))),
);
rule("comp", [1, 2, 3, 4, 5], (...fs) => {
  const stages = fs.flatMap((f) => throughOf(f) ?? []);
  if (stages.length === fs.length) return transducer(fs, (coll) => stages.reduce((made, stage) => stage(made), coll));
  return combining((_, args) => fs.reduceRight((given, f) => [call(f, given)], args)[0])(...fs);
});
rule(
  "complement",
  [1],
  combining(([f], args) => after(call(f, args), WHOLE)),
);
