import { shortened } from "../../data/shorten.ts";
import type { Definition } from "../../lisp/preludes/outline.ts";
import { signatureText, type Type } from "../../lisp/signatures/type.ts";
import type { Callable, Grants } from "../grants.ts";
import { KEY_ARGUMENT } from "../tool.ts";
import { fieldDocs, isVast, type Outline, outlineOf } from "./outline.ts";

export const fieldLines = (type: Type, path = ""): string[] =>
  fieldDocs(type, path).map(([name, doc]) => `  ${name}: ${doc}`);

/** How anything that a program can call is described: in prompts, by discovery and to MCP clients. */
export interface CatalogItem {
  /** As a program writes it. */
  name: string;
  kind: "tool" | "agent" | "prelude" | "definition" | "function" | "macro" | "special-form";
  doc: string;
  /** Clojure's arglists, for what takes its arguments by position. */
  usage?: string | undefined;
  signature?: string | undefined;
  effect?: "read" | "write" | undefined;
  /** The call needs an `:idempotency-key`. */
  keyed?: true | undefined;
  /** The fields that have a doc, by path. */
  fields?: Record<string, string> | undefined;
  /** Stands in for a signature that is too long to read. */
  outline?: Outline | undefined;
  /** The tools that a prelude's function uses. */
  requires?: string[] | undefined;
  aliases?: string[] | undefined;
  /** Found by discovery, and left out of prompts. */
  unlisted?: boolean | undefined;
  source?: string | undefined;
}

/** Its signature is worked out when it is shown, since a prompt shows few of a large upstream's tools. */
function callableEntry(name: string, callable: Callable): CatalogItem {
  const spec = callable.kind === "tool" ? callable.spec : undefined;
  return {
    name: `tool/${name}`,
    kind: callable.kind,
    doc: callable.description,
    get signature() {
      const { input, output } = callable.signature;
      return this.outline?.signature ?? signatureText(input.type, output.type);
    },
    get outline() {
      return isVast(callable.signature) ? outlineOf(callable.signature) : undefined;
    },
    effect: spec && (spec.effect === "read" ? "read" : "write"),
    keyed: spec?.once === true || undefined,
    get fields() {
      const { input, output } = callable.signature;
      const fields = [
        ...fieldDocs(input.type, ""),
        ...(isVast(callable.signature) ? [] : fieldDocs(output.type, "result")),
      ];
      return fields.length > 0 ? Object.fromEntries(fields) : undefined;
    },
  };
}

function preludeEntry(
  namespace: string,
  { name, doc, usage, signature, tools, visibility, source }: Definition,
): CatalogItem {
  const unlisted = visibility === "discoverable";
  return { name: `${namespace}/${name}`, kind: "prelude", doc, usage, signature, requires: tools, unlisted, source };
}

/** The public definitions of the preludes that these grants see, less those that need a tool that they lack. */
export function usableExports(grants: Grants): { namespace: string; definition: Definition; siblings: Definition[] }[] {
  const hasAll = (tools: string[]): boolean => !("missing" in grants.narrow({ tools }));
  return (grants.library?.preludes ?? [])
    .filter(({ name, requires }) => (grants.preludes?.includes(name) ?? true) && hasAll(requires))
    .flatMap(({ name, definitions }) =>
      definitions
        .filter(({ visibility, tools }) => visibility !== "private" && hasAll(tools))
        .map((definition) => ({ namespace: name, definition, siblings: definitions })),
    );
}

const granted = new WeakMap<Grants, CatalogItem[]>();

/** The tools, agents and prelude exports that these grants give. */
export function grantedEntries(grants: Grants): CatalogItem[] {
  let entries = granted.get(grants);
  if (!entries) {
    entries = [
      ...[...grants.callables].map(([name, callable]) => callableEntry(name, callable)),
      ...usableExports(grants).map(({ namespace, definition }) => preludeEntry(namespace, definition)),
    ];
    granted.set(grants, entries);
  }
  return entries;
}

/** `tool/fs.read_file` is in `tool`, and a name with no namespace in `clojure.core`. */
export const namespaceOf = ({ name, kind }: CatalogItem): string =>
  kind === "definition" ? "user" : name.indexOf("/") > 0 ? name.slice(0, name.indexOf("/")) : "clojure.core";

function callText({ name, usage, signature, effect, kind, keyed }: CatalogItem, most = Infinity): string {
  const note = [
    effect ?? (kind === "agent" && kind),
    keyed && `needs :${KEY_ARGUMENT} in its map, a string naming this write`,
  ]
    .filter(Boolean)
    .join(", ");
  return [name, usage, most > 0 && signature && shortened(signature, most), note && `; ${note}`]
    .filter(Boolean)
    .join(" ");
}

const withDoc = (call: string, doc: string): string =>
  doc ? `${call}${call.includes(" ; ") ? "." : " ;"} ${doc}` : call;

/** The first sentence or paragraph of its doc. */
export const headlineOf = ({ doc }: CatalogItem): string =>
  doc
    .trim()
    .split(/(?<=\.)\s+(?=[A-Z])|\n\n/, 1)[0]
    .replace(/\s+/g, " ");

/** One bounded line. */
export const summaryOf = (entry: CatalogItem): string =>
  withDoc(callText(entry, 240), shortened(headlineOf(entry), 140));

/** All that is known of how to call it. Where that is long, what it does and what it takes come first. */
export function documentationOf(entry: CatalogItem): string {
  const { outline } = entry;
  if (outline) return [withDoc(callText(entry, 0), entry.doc), ...outline.lines()].join("\n");
  const fields = Object.entries(entry.fields ?? {}).map(([name, doc]) => `  ${name}: ${doc}`);
  return [withDoc(callText(entry), entry.doc), ...fields].join("\n");
}
