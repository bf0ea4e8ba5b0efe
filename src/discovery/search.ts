import { createRequire } from "node:module";
import type MiniSearch from "minisearch";
import { stemmer } from "stemmer";
import type { Entry } from "./entry.ts";

const FILLER = new Set(
  "a all an and are by for from i in into is it me my of on or that the this to tool with".split(" "),
);

/** Verbs that APIs and people use for the same thing. Each is searched for under the first of its group as well. */
const SAME = new Map(
  [
    "get fetch retrieve read show lookup",
    "create add new make",
    "delete remove erase",
    "update edit change modify",
    "search find query",
  ]
    .map((group) => group.split(" "))
    .flatMap((verbs) => verbs.map((verb) => [stemmer(verb), `~${verbs[0]}`] as const)),
);

const MOST_WORDS = 200;

/** `listPullRequests` and `list_pull-requests` have the same words. A name of only signs, such as `->>`, is one. */
function tokenize(text: string): string[] {
  const words = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").match(/[\p{L}\p{N}]+/gu);
  return words?.slice(0, MOST_WORDS) ?? [text];
}

function processTerm(word: string): string[] | null {
  if (FILLER.has(word.toLowerCase())) return null;
  const stem = stemmer(word);
  return [stem, ...(SAME.has(stem) ? [SAME.get(stem) as string] : [])];
}

function indexOf(entries: readonly Entry[]): MiniSearch {
  // Required here, and not imported, so that a prompt can search without waiting and other runs never load it.
  const Index: typeof MiniSearch = createRequire(import.meta.url)("minisearch");
  const index = new Index({ fields: ["name", "doc", "signature"], tokenize, processTerm });
  index.addAll(
    entries.map(({ name, aliases = [], doc, signature = "" }, id) => ({
      id,
      name: [name, ...aliases].join(" "),
      doc,
      signature,
    })),
  );
  return index;
}

const indexes = new WeakMap<readonly Entry[], MiniSearch>();

/** The entries that best match plain words, best first. The index is kept for as long as the list is. */
export function search(entries: readonly Entry[], words: string, limit: number): Entry[] {
  if (entries.length === 0) return [];
  const index = indexes.get(entries) ?? indexOf(entries);
  indexes.set(entries, index);
  const query = words.trim();
  const exact = entries.filter(({ name }) => name === query || name.endsWith(`/${query}`));
  const found = index.search(query, {
    boost: { name: 3, signature: 0.3 },
    prefix: (term) => term.length > 3,
    fuzzy: (term) => (term.length > 5 ? 1 : false),
  });
  return [...new Set([...exact, ...found.slice(0, limit).map(({ id }) => entries[id])])].slice(0, limit);
}
