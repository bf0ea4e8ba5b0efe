import { SourceError } from "./errors.ts";
import { machine } from "./machine.ts";
import { mapOf } from "./values/access.ts";
import { HashMap, HashSet } from "./values/hashed.ts";
import { toSource } from "./values/print.ts";
import { listOf } from "./values/sequence.ts";
import { Keyword, Sym, type Value } from "./values/types.ts";

/** Source as the reader gives it. `at` is an offset; a form that a macro makes takes the offset of its call. */
export type Form = SymbolForm | CollectionForm | { kind: "literal"; value: Value; at: number };
export type SymbolForm = { kind: "symbol"; name: string; at: number; meta?: Form[] };
/** `isLiteral` marks a call that the reader made of one token, such as `1.50M`, `1/3` or a regex. */
export type CollectionForm = { kind: "list" | "vector" | "map" | "set"; items: Form[]; at: number; isLiteral?: true };

export const literal = (value: Value, at: number): Form => ({ kind: "literal", value, at });
export const symbol = (name: string, at: number): SymbolForm => ({ kind: "symbol", name, at });
export const vector = (items: Form[], at: number): CollectionForm => ({ kind: "vector", items, at });
export const list = (items: Form[], at: number): CollectionForm => ({ kind: "list", items, at });

export const CORE = "clojure.core/";

/** A call of a core function or macro, whatever the program has bound to its name. */
export const call = (name: string, at: number, ...args: Form[]): CollectionForm =>
  list([symbol(CORE + name, at), ...args], at);

export const literalCall = (name: string, at: number, ...args: Form[]): CollectionForm => ({
  ...call(name, at, ...args),
  isLiteral: true,
});

/** In a turn of the first edition, `quote` and `case` took such a literal for the list that it is read as. */
export const isLiteralCall = (form: Form): boolean =>
  form.kind === "list" && form.isLiteral === true && machine.running.edition > 1;

let generated = 0;

/** A name that no source can spell. */
export const fresh = (at: number): SymbolForm => symbol(` ${generated++}`, at);

export const isSymbol = (form: Form | undefined, name: string): boolean =>
  form?.kind === "symbol" && form.name === name;

export function keywordName(form: Form | undefined): string | undefined {
  return form?.kind === "literal" && form.value instanceof Keyword ? form.value.name : undefined;
}

export const isText = (form: Form | undefined): boolean => form?.kind === "literal" && typeof form.value === "string";

/** The name at the head of a list, less any `clojure.core/`. */
export function headName(form: Form | undefined): string | undefined {
  const head = form?.kind === "list" ? form.items[0] : undefined;
  return head?.kind === "symbol" ? head.name.replace(CORE, "") : undefined;
}

export function malformed(form: { at: number }, message: string): never {
  throw new SourceError("syntax-error", message, form.at);
}

export function pairs<T>(items: readonly T[]): [T, T][] {
  const found: [T, T][] = [];
  for (let index = 1; index < items.length; index += 2) found.push([items[index - 1], items[index]]);
  return found;
}

export function bindingPairs(form: Form | undefined, owner: CollectionForm): [Form, Form][] {
  if (form?.kind !== "vector" || form.items.length % 2 !== 0) {
    malformed(form ?? owner, `${headName(owner)} needs a vector of names and values, in pairs.`);
  }
  return pairs(form.items);
}

export function mentions(form: Form, name: string): boolean {
  return "items" in form ? form.items.some((item) => mentions(item, name)) : isSymbol(form, name);
}

/** A collection written out in the source, which every program compiled from that source will share. */
export function constantOf(kind: CollectionForm["kind"], items: Value[]): Value {
  if (kind === "list" || kind === "vector") return kind === "list" ? listOf(items) : items;
  const value = kind === "map" ? mapOf(pairs(items)) : HashSet.of(items);
  if (value instanceof HashMap || value instanceof HashSet) value.table.seal();
  return value;
}

/** The form as data, which is what `quote` gives. */
export function quoted(form: Form): Value {
  if (form.kind === "literal") return form.value;
  if (form.kind === "symbol") return new Sym(form.name);
  const items = form.items.map(quoted);
  return constantOf(form.kind, items);
}

/** Code that builds the quoted form, if it holds a literal that is made as the program runs. */
export function quoting(form: Form): Form | undefined {
  if (isLiteralCall(form)) return form;
  if (!("items" in form)) return undefined;
  const built = form.items.map(quoting);
  if (!built.some(Boolean)) return undefined;
  const items = form.items.map((item, index) => built[index] ?? call("quote", item.at, item));
  return form.kind === "list" ? call("list", form.at, ...items) : { ...form, items };
}

const BRACKETS = { list: ["(", ")"], vector: ["[", "]"], map: ["{", "}"], set: ["#{", "}"] };

function literalSource(form: CollectionForm): string {
  const [first, second] = form.items.slice(1).map((item) => (item.kind === "literal" ? item.value : null));
  const name = headName(form);
  if (name === "/") return `${first}/${second}`;
  if (name === "bigdec") return `${first}M`;
  return name === "re-pattern" ? `#"${first}"` : `(${form.items.map(formSource).join(" ")})`;
}

export function formSource(form: Form): string {
  if (form.kind === "literal") return toSource(form.value);
  if (form.kind === "symbol") return form.name.replace(CORE, "");
  if (isLiteralCall(form)) return literalSource(form);
  const [open, close] = BRACKETS[form.kind];
  return open + form.items.map(formSource).join(" ") + close;
}
