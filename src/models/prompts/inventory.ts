import { type CatalogItem, documentationOf, grantedEntries, summaryOf } from "../../tools/discovery/entry.ts";
import { search } from "../../tools/discovery/search.ts";
import type { Grants } from "../../tools/grants.ts";

/** About 1,700 tokens. With the language card and the rest of the briefing, a system prompt stays under 3,000. */
const INVENTORY_CHARACTERS = 6000;
const GROUP_CHARACTERS = 700;
const MOST_RELEVANT = 60;

const DOC_HINT = "(doc tool/name) gives a full signature and its fields.";

/** As many of the items as fit, rendered. */
function fitting<T>(items: readonly T[], render: (item: T) => string, characters: number): string[] {
  const lines: string[] = [];
  let left = characters;
  for (const item of items) {
    const line = render(item);
    left -= line.length + 1;
    if (left < 0) break;
    lines.push(line);
  }
  return lines;
}

/** The namespaces that `dir` can list, largest first. */
function groupsOf(entries: readonly CatalogItem[]): string {
  const counts = new Map<string, number>();
  for (const { name } of entries) {
    const group = /^tool\/([^.]+)\./.exec(name)?.[1] ?? name.slice(0, name.indexOf("/"));
    counts.set(group, (counts.get(group) ?? 0) + 1);
  }
  const largest = [...counts].sort((a, b) => b[1] - a[1]);
  const shown = fitting(largest, ([group, count]) => `${group} (${count})`, GROUP_CHARACTERS);
  return shown.join(", ") + (shown.length < largest.length ? ", …" : "");
}

/** What an agent can call: in full if that fits, else a line each, else those that bear most on its task. */
export function inventory(grants: Grants, task: string): string {
  const entries = grantedEntries(grants);
  const listed = entries.filter(({ unlisted }) => !unlisted);
  const outages = [...grants.upstreams].flatMap(([server, outage]) =>
    outage ? [`The tools of ${server} cannot be reached now. If the task needs them, fail and say so.`] : [],
  );
  const more = [...(listed.length < entries.length ? ['(apropos "words") finds more functions.'] : []), ...outages];
  if (listed.length === 0) return more.join("\n");
  const full = fitting(listed, documentationOf, INVENTORY_CHARACTERS);
  if (full.length === listed.length) return ["Tools:", ...full, ...more].join("\n");
  const brief = fitting(listed, summaryOf, INVENTORY_CHARACTERS);
  if (brief.length === listed.length) return ["Tools:", ...brief, DOC_HINT, ...more].join("\n");

  const relevant = search(entries, task, MOST_RELEVANT).filter(({ unlisted }) => !unlisted);
  const shown = fitting([...new Set([...relevant, ...listed])], summaryOf, INVENTORY_CHARACTERS - 2 * GROUP_CHARACTERS);
  return [
    `Tools (${shown.length} of ${entries.length}):`,
    ...shown,
    `Find the others before you guess: (apropos "plain words") searches them all. ${DOC_HINT}`,
    `(dir group) lists a group: ${groupsOf(entries)}.`,
    ...outages,
  ].join("\n");
}
