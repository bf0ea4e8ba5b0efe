import { createRequire } from "node:module";
import type MiniSearch from "minisearch";
import { type CatalogItem, headlineOf } from "./entry.ts";
import { likeness, termOf, termsOf, tokenize } from "./words.ts";

/** How many of the index's best matches are compared closely with the query. */
const SHORTLIST = 200;
/** In a longer list, signatures cost more to work out than their words add. */
const MOST_SIGNATURES = 200;

const WEIGHTS = { index: 0.6, headline: 1, name: 0.6, verb: 0.15 };

const ownName = ({ name }: CatalogItem): string => name.replace(/^tool\/([^.]+\.)?/, "");

function indexOf(entries: readonly CatalogItem[]): MiniSearch {
  // Required here, and not imported, so that a prompt can search without waiting and other runs never load it.
  const Index: typeof MiniSearch = createRequire(import.meta.url)("minisearch");
  const terms = new Map<string, string | null>();
  const processTerm = (word: string): string | null => {
    if (!terms.has(word)) terms.set(word, termOf(word));
    return terms.get(word) ?? null;
  };
  const fields = ["name", "headline", "doc", "signature"];
  const index = new Index({ fields, tokenize, processTerm, searchOptions: { processTerm: termOf } });
  index.addAll(
    entries.map((entry, id) => ({
      id,
      name: [entry.name, ...(entry.aliases ?? [])].join(" "),
      headline: headlineOf(entry),
      doc: entry.doc.replace(/\]\(\S+\)/g, "]"),
      signature: entries.length > MOST_SIGNATURES ? "" : (entry.signature ?? ""),
    })),
  );
  return index;
}

const indexes = new WeakMap<readonly CatalogItem[], MiniSearch>();

/**
 * An index favours whatever says the query's words most often. What is wanted is what says them and little else:
 * "Create an issue", and not "Create reaction for an issue".
 */
function closeness(entry: CatalogItem, asked: string[]): number {
  const headline = termsOf(headlineOf(entry));
  return (
    WEIGHTS.headline * likeness(asked, headline) +
    WEIGHTS.name * likeness(asked, termsOf(ownName(entry))) +
    WEIGHTS.verb * Number(asked[0] === headline[0])
  );
}

/** The entries that best match plain words, best first. The index is kept for as long as the list is. */
export function search(entries: readonly CatalogItem[], words: string, limit: number): CatalogItem[] {
  const query = words.trim();
  if (entries.length === 0 || query === "") return [];
  const index = indexes.get(entries) ?? indexOf(entries);
  indexes.set(entries, index);
  const exact = entries.filter(({ name }) => name === query || name.endsWith(`/${query}`));
  const found = index.search(query, {
    boost: { name: 3, headline: 3, signature: 0.3 },
    prefix: (term) => term.length > 3,
    fuzzy: (term) => (term.length > 5 ? 1 : false),
  });
  const asked = termsOf(query);
  const ranked = found
    .slice(0, SHORTLIST)
    .map(({ id, score }) => ({ id, score: (WEIGHTS.index * score) / found[0].score + closeness(entries[id], asked) }))
    .sort((a, b) => b.score - a.score);
  return [...new Set([...exact, ...ranked.slice(0, limit).map(({ id }) => entries[id])])].slice(0, limit);
}
