import {
  type CollectionForm,
  type Form,
  formSource,
  headName,
  isText,
  keywordName,
  malformed,
  pairs,
  quoted,
} from "../forms.ts";
import { read } from "../reader.ts";
import { parseSignature } from "../signatures/parse.ts";

/** A top-level name of a prelude. */
export interface Definition {
  name: string;
  doc: string;
  /** Its arglists. Empty for a constant. */
  usage: string;
  signature: string | undefined;
  visibility: "prompt" | "discoverable" | "private";
  source: string;
  /** The prelude's other definitions that it comes to use. */
  uses: string[];
  /** The tools that it or those name. */
  tools: string[];
}

/** What a file's `ns` form says. A workflow begins with one too. */
export interface Header {
  name: string;
  doc: string;
  attributes: Map<string, Form>;
}

/** All that can be known of a prelude without compiling it. */
export interface Outline {
  name: string;
  doc: string;
  /** Tools that it declares it cannot do without. */
  requires: string[];
  /** The one tenant whose missions have it. */
  tenant: string | undefined;
  definitions: Definition[];
}

/** The name, docstring and metadata that begin an `ns`, `def` or `defn` form, and the forms after them. */
function opening(form: CollectionForm): Header & { rest: Form[] } {
  const [, name, ...rest] = form.items;
  if (name?.kind !== "symbol") malformed(form, `${headName(form)} needs a name.`);
  const isValue = headName(form) === "def" || headName(form) === "defonce";
  const doc = isText(rest[0]) && (rest.length > 1 || !isValue) ? (quoted(rest.shift() as Form) as string) : "";
  const maps = [...(name.meta ?? []), ...(rest[0]?.kind === "map" && !isValue ? rest.splice(0, 1) : [])];
  const attributes = new Map<string, Form>();
  for (const map of maps) {
    const entries = map.kind === "map" ? pairs(map.items) : [[map, map]];
    for (const [key, value] of entries) attributes.set(keywordName(key) ?? "", value);
  }
  return {
    name: name.name,
    doc: (doc || (textOf(attributes.get("doc")) ?? "")).replace(/\n[ \t]+/g, "\n"),
    attributes,
    rest,
  };
}

export const headerOf = (form: Form | undefined): Header | undefined =>
  headName(form) === "ns" ? opening(form as CollectionForm) : undefined;

/** A string, or the name of a keyword or a symbol. */
export function textOf(form: Form | undefined): string | undefined {
  if (!form) return undefined;
  const text = form.kind === "symbol" ? form.name : isText(form) ? (quoted(form) as string) : keywordName(form);
  return text ?? malformed(form, "Expected a string or a name here.");
}

export function namesOf(form: Form | undefined): string[] | undefined {
  if (form && form.kind !== "vector") malformed(form, "Expected a vector of names here.");
  return form?.items.map((item) => (textOf(item) as string).replace(/^tool[/:]/, ""));
}

export function signatureIn({ attributes }: Header): string | undefined {
  const form = attributes.get("signature");
  const signature = textOf(form);
  try {
    if (signature !== undefined) parseSignature(signature);
  } catch (error) {
    malformed(form as Form, (error as Error).message);
  }
  return signature;
}

export function symbolsIn(form: Form, found = new Set<string>()): Set<string> {
  if (form.kind === "symbol") found.add(form.name);
  else if ("items" in form && headName(form) !== "comment") for (const item of form.items) symbolsIn(item, found);
  return found;
}

const toolsAmong = (symbols: Iterable<string>): string[] =>
  [...symbols].flatMap((name) =>
    name.startsWith("tool/") && name !== "tool/llm-query" ? name.slice("tool/".length) : [],
  );

/** The arglists of what follows a function's name. */
export function usageOf(rest: readonly Form[]): string {
  const params =
    rest[0]?.kind === "vector" ? [rest[0]] : rest.flatMap((arity) => (arity.kind === "list" ? arity.items[0] : []));
  return params.map(formSource).join(" ");
}

function visibilityIn({ attributes }: Header): Definition["visibility"] | undefined {
  const form = attributes.get("visibility");
  const visibility = textOf(form);
  if (visibility === undefined || visibility === "prompt" || visibility === "discoverable") return visibility;
  return malformed(form as Form, ":visibility is :prompt or :discoverable.");
}

const STATEMENTS = ["declare", "comment", "require", "import", "defmethod"];

/** Throws a `SourceError` for what a prelude may not hold. */
export function outlineOf(source: string): Outline {
  const [first, ...forms] = read(source);
  const header = headerOf(first) ?? malformed(first ?? { at: 0 }, "A prelude begins with (ns name).");
  const symbols = new Map<string, Set<string>>();
  const definitions = forms.flatMap((form): Omit<Definition, "uses" | "tools">[] => {
    const head = headName(form) ?? "";
    if (STATEMENTS.includes(head)) return [];
    if (!head.startsWith("def")) malformed(form, "A prelude holds only definitions, such as def and defn.");
    const opened = opening(form as CollectionForm);
    const { name, doc, attributes, rest } = opened;
    if (symbols.has(name)) malformed(form, `${name} is defined twice.`);
    symbols.set(name, symbolsIn(form));
    const isPrivate = head === "defn-" || attributes.has("private");
    const visibility = isPrivate ? "private" : (visibilityIn(opened) ?? visibilityIn(header) ?? "prompt");
    const usage = head.startsWith("defn") ? usageOf(rest) : "";
    return [{ name, doc, usage, signature: signatureIn(opened), visibility, source: formSource(form) }];
  });
  const withUses = (definition: (typeof definitions)[number]): Definition => {
    const reached = new Set([definition.name]);
    for (const name of reached) for (const other of symbols.get(name) ?? []) reached.add(other);
    return { ...definition, uses: [...reached].filter((name) => symbols.has(name)), tools: toolsAmong(reached) };
  };
  const requires = namesOf(header.attributes.get("requires")) ?? [];
  const tenant = textOf(header.attributes.get("tenant"));
  return { name: header.name, doc: header.doc, requires, tenant, definitions: definitions.map(withUses) };
}
