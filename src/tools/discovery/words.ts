import { stemmer } from "stemmer";

const FILLER = new Set(
  "a all an and are by for from i in into is it me my of on or s that the this to tool with".split(" "),
);

/** Words that APIs and people use for the same thing. Each stands for the first of its group. */
const SAME = new Map(
  [
    "get fetch retrieve read show lookup",
    "create add new make",
    "delete remove erase",
    "update edit change modify",
    "search find query",
    "repository repo",
    "organization organisation org",
    "directory dir folder",
    "configuration config",
  ]
    .map((group) => group.split(" "))
    .flatMap((words) => words.map((word) => [stemmer(word), stemmer(words[0])] as const)),
);

const MOST_WORDS = 200;

/** `listPullRequests` and `list_pull-requests` have the same words. A name of only signs, such as `->>`, is one. */
export function tokenize(text: string): string[] {
  const words = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").match(/[\p{L}\p{N}]+/gu);
  return words?.slice(0, MOST_WORDS) ?? [text];
}

export function termOf(word: string): string | null {
  if (FILLER.has(word.toLowerCase())) return null;
  const stem = stemmer(word);
  return SAME.get(stem) ?? stem;
}

export const termsOf = (text: string): string[] => [...new Set(tokenize(text).flatMap((word) => termOf(word) ?? []))];

/** From 0 to 1, for the same terms. A term of the query that is missing costs more than an extra one does. */
export function likeness(asked: readonly string[], offered: readonly string[]): number {
  const shared = offered.filter((term) => asked.includes(term)).length;
  return shared && shared / (0.7 * asked.length + 0.3 * offered.length);
}
