import type { Data } from "../data/data.ts";
import { canonicalName } from "./analyser/names.ts";
import { raise } from "./errors.ts";
import { CORE, type Form, formSource, headName } from "./forms.ts";
import { AgentValue } from "./library/agents.ts";
import { allocate, spend } from "./machine.ts";
import { read } from "./reader.ts";
import { FUNCTION_KEY } from "./signatures/functions.ts";
import { compare } from "./values/compare.ts";
import { Exporter } from "./values/export.ts";
import { HashMap, HashSet } from "./values/hashed.ts";
import { JsonObject } from "./values/json-object.ts";
import { toSource } from "./values/print.ts";
import { referable, referenceTo } from "./values/references.ts";
import { toArray } from "./values/sequence.ts";
import { compareKeys, SortedMap, SortedSet } from "./values/sorted.ts";
import { TypedMap } from "./values/typed.ts";
import {
  type Fn,
  isMap,
  isRecord,
  isVector,
  Keyword,
  type LispMap,
  type LispRecord,
  LispSet,
  look,
  Opaque,
  type Origin,
  Pending,
  Sequence,
  Sym,
  typeName,
  type Value,
} from "./values/types.ts";

// A function goes to another agent as a program that makes it again: its source, with each value that it captured
// written out. It holds only names of tools, so it runs with the grants of whoever receives it.

const PLAIN_NAME = /^[A-Za-z_][\w?!*.-]*$/;

const cannotTravel = (what: string, advice: string): never =>
  raise("IllegalArgumentException", `A function cannot be passed to an agent when it holds ${what}.`, advice);

const qualified = (name: string): string => (name.indexOf("/") > 0 ? name : CORE + name);

class Writer {
  private readonly definitions: string[] = [];
  private readonly names = new Map<Value, string>();
  /** The functions being written, which those that they capture can call but not yet hold. */
  private readonly unfinished = new Set<Value>();
  private characters = 0;

  program(fn: Value): string {
    const name = this.named(fn);
    const [only] = this.definitions;
    const isAlone = this.definitions.length === 1 && only.lastIndexOf(name) === only.indexOf(name);
    return isAlone ? only.slice(`(def ${name} `.length, -1) : [...this.definitions, name].join("\n");
  }

  /** Each value is defined at the top, where no captured name can hide a builtin that it needs. */
  private named(value: Value): string {
    const known = this.names.get(value);
    if (known) return this.unfinished.has(value) ? `(${CORE}fn [& args] (${CORE}apply ${known} args))` : known;
    const name = `passed__${this.names.size}__`;
    this.names.set(value, name);
    this.unfinished.add(value);
    const source = typeof value === "function" ? this.fn((value as Fn).origin) : this.expression(value);
    this.unfinished.delete(value);
    this.characters += source.length;
    allocate(this.characters, source.length);
    this.definitions.push(`(def ${name} ${source})`);
    return name;
  }

  private fn(origin: Origin | undefined): string {
    if (!origin) return cannotTravel("a function that has no source", "Write it with fn.");
    if ("name" in origin) return qualified(origin.name);
    if ("combinator" in origin) return `(${qualified(origin.combinator)} ${this.all(origin.args)})`;
    const { names, scope } = origin;
    const values = origin.values();
    const captured = new Map(names.map((name, index) => [name, values[index]]));
    const bindings = new Map<string, string>();
    const bound = (local: string, value: Value | undefined): string => {
      if (value !== undefined && !bindings.has(local)) bindings.set(local, this.named(value));
      return local;
    };
    // Inputs, prelude exports and aliases mean something else where the function is going, or nothing.
    const resolved = (name: string): string => {
      const canonical = captured.has(name) ? name : canonicalName(name, scope.aliases);
      const local = canonical.length > 1 ? canonical.replace("/", "__") : canonical;
      if (captured.has(canonical)) return bound(local, captured.get(canonical));
      return name.startsWith("data/") ? bound(local, scope.input(name.slice("data/".length))) : canonical;
    };
    const rewritten = (form: Form): Form => {
      if (form.kind === "symbol") return { ...form, name: resolved(form.name) };
      return "items" in form && headName(form) !== "quote" ? { ...form, items: form.items.map(rewritten) } : form;
    };
    const source = formSource(rewritten(read(origin.source())[0]));
    return bindings.size === 0 ? source : `(let [${[...bindings].flat().join(" ")}] ${source})`;
  }

  private all(values: readonly Value[]): string {
    return values.map((value) => this.expression(value)).join(" ");
  }

  private keyed(coll: LispSet | LispMap | LispRecord): string {
    if (coll instanceof TypedMap) return cannotTravel("a record", "Capture (into {} record).");
    const items = this.all(coll instanceof LispSet ? toArray(coll) : toArray(coll).flatMap((entry) => toArray(entry)));
    if (coll instanceof HashSet) return `#{${items}}`;
    if (coll instanceof AgentValue) return `(agent {${items}})`;
    if (coll instanceof HashMap || coll instanceof JsonObject || isRecord(coll)) return `{${items}}`;
    if (coll instanceof SortedMap && coll.order === compareKeys) return `(sorted-map ${items})`;
    if (coll instanceof SortedSet && coll.order === compare) return `(sorted-set ${items})`;
    return cannotTravel(
      "a collection with its own comparator",
      "Capture a plain one, and sort it inside the function.",
    );
  }

  private expression(value: Value): string {
    spend(4);
    if (typeof look(value) === "function") return this.named(value);
    if (value instanceof Keyword && !PLAIN_NAME.test(value.name)) return `(keyword ${toSource(value.name)})`;
    if (value instanceof Sym) return `(symbol ${toSource(value.name)})`;
    if (isVector(value)) return `[${this.all(toArray(value))}]`;
    if (value instanceof Sequence) return `(list ${this.all(toArray(value))})`;
    if (value instanceof LispSet || isMap(value)) return this.keyed(value);
    const source = toSource(value);
    if (value instanceof Opaque && /^#(object|<)/.test(source))
      return cannotTravel(`a value of type ${typeName(value)}`, "Capture plain data, and make it inside the function.");
    return source;
  }
}

/** Exports a request's arguments. Only the host knows whether the callee takes a function where one stands. */
export class RequestExporter extends Exporter {
  sawFunction = false;

  override export(value: Value, depth = 0): Data {
    if (value instanceof Pending) {
      const reference = super.export(referenceTo(referable(value)) as Value, depth);
      this.references = (this.references ?? new Set<Data>()).add(reference);
      return reference;
    }
    if (typeof value !== "function") return super.export(value, depth);
    this.sawFunction = true;
    return { [FUNCTION_KEY]: super.export(new Writer().program(value)) };
  }
}
