import { didYouMean } from "../../data/suggest.ts";
import { canonicalName, macrosByName } from "../../lisp/analyser/names.ts";
import { specialForms } from "../../lisp/analyser/special-forms.ts";
import { families } from "../../lisp/library/index.ts";
import type { Grants } from "../grants.ts";
import { type CatalogItem, grantedEntries, namespaceOf, usableExports } from "./entry.ts";
import { search } from "./search.ts";

const described =
  (kind: CatalogItem["kind"]) =>
  ({
    name,
    usage,
    doc,
    traits,
  }: Pick<CatalogItem, "name" | "usage" | "doc"> & { traits?: { aliases?: string[] } }): CatalogItem => ({
    name,
    kind,
    usage,
    doc,
    aliases: traits?.aliases,
  });

const language: CatalogItem[] = [
  ...specialForms.map(described("special-form")),
  ...[...macrosByName.values()].map(described("macro")),
  ...Object.values(families).flat().map(described("function")),
];

const NO_ALIASES = new Map<string, string>();

/** Everything that one program can call, and nothing else. This module loads the whole library: import it lazily. */
export class Catalog {
  private readonly grants: Grants;
  private readonly own: readonly CatalogItem[];
  private readonly granted: readonly CatalogItem[];

  /** `own` are the program's definitions. */
  constructor(grants: Grants, own: readonly CatalogItem[] = []) {
    this.grants = grants;
    this.own = own;
    this.granted = grantedEntries(grants);
  }

  private get all(): CatalogItem[] {
    return [...this.own, ...this.granted, ...language];
  }

  /** What is particular to this program comes first, but leaves the language some room. */
  search(words: string, limit = 8): CatalogItem[] {
    const particular = [...search(this.own, words, limit), ...search(this.granted, words, limit)];
    const general = search(language, words, limit);
    const room = Math.max(limit - particular.length, Math.min(general.length, Math.floor(limit / 4)));
    return [...particular.slice(0, limit - room), ...general.slice(0, room)];
  }

  /** A tool is also found without its `tool/`, and `fs.read_file` as `fs/read_file`. */
  find(ref: string): CatalogItem | undefined {
    const { all } = this;
    const name = canonicalName(ref.replace(/^user\//, ""), NO_ALIASES);
    const tool = this.grants.find(ref.replace(/^tool\//, ""))?.name;
    return (
      all.find((entry) => entry.name === name) ??
      all.find((entry) => (tool ? entry.name === `tool/${tool}` : entry.aliases?.includes(name)))
    );
  }

  miss(ref: string): string {
    const hint =
      didYouMean(
        ref,
        this.all.map(({ name }) => name),
      ) || ' Search with (apropos "words").';
    return `There is nothing named ${ref.slice(0, 80)} here.${hint}`;
  }

  /** A private helper can be read, though not called, when an export that is granted uses it. */
  source(ref: string): string | undefined {
    const helpers = usableExports(this.grants).flatMap(({ namespace, definition, siblings }) =>
      siblings.filter(({ name }) => `${namespace}/${name}` === ref && definition.uses.includes(name)),
    );
    return this.find(ref)?.source ?? helpers[0]?.source;
  }

  namespaces(): string[] {
    return [...new Set(["user", "tool", "data", ...this.all.map(namespaceOf)])].sort();
  }

  /** Its full name and its members. Tools named `fs.…` are also a namespace `fs`. */
  namespace(ref: string): { name: string; members: CatalogItem[] } | undefined {
    const name = canonicalName(`${ref}/x`, NO_ALIASES).slice(0, -2) || "clojure.core";
    const prefix = `tool/${ref.replace(/^tool\//, "")}.`;
    const members = this.all.filter((entry) => namespaceOf(entry) === name || entry.name.startsWith(prefix));
    const isKnown = members.length > 0 || this.namespaces().includes(name);
    return isKnown ? { name, members: members.sort((a, b) => (a.name < b.name ? -1 : 1)) } : undefined;
  }
}
