import { sameData } from "../../data/canonical.ts";
import type { Data, DataMap } from "../../data/data.ts";
import { type Redactor, SHORTEST_CERTAIN } from "../../data/redactor.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import { preview } from "../../lisp/values/print.ts";
import { KEY_ARGUMENT } from "../../tools/tool.ts";
import type { Frame } from "../frame.ts";

const LISTED_CHARACTERS = 4000;
/** More than this never fit, however short their lines. */
const MOST_LISTED = 250;
const SUMMARISED_TOOLS = 12;
const SAMPLES = 3;

const HEADING =
  "These writes have already been made. Repeat the calls of a failed program exactly and in order, to be given their results, or leave them out. A reworded one is refused.";

const UNDONE_HEADING =
  "These writes were made and then undone. They no longer stand, and asking for one sends it afresh.";
const MOST_UNDONE = 10;

const argumentsOf = ({ args, identity, key, prunedAt }: Row): Data =>
  identity === "key" && !prunedAt ? { ...(args as DataMap), [KEY_ARGUMENT]: key ?? null } : args;

/**
 * A mission's own loop is told of all its writes, even where a deploy has taken their tool away. A child has no business
 * seeing those of tools that it cannot reach.
 */
export const isToldOf = (tool: string, { depth, grants }: Pick<Frame, "depth" | "grants">): boolean =>
  depth === 0 || grants.reaches(tool);

/** A write as `(mission/writes)` gives it. One that was pruned has nil for its arguments and its result. */
export const writeData = (row: Row): Data => ({ tool: row.tool, args: argumentsOf(row), result: row.result ?? null });

/** The writes that one tool has made. */
interface Tally {
  whole: Row[];
  /** The arguments that all of those share. */
  common: [string, Data][];
  pruned: number;
  undone: Row[];
}

/** Kept by the first of the rows, so that each message of a long chat counts only the writes that are new. */
const counted = new WeakMap<Row, { rows: Row[]; tallies: Map<string, Tally> }>();

function add(tally: Tally, row: Row): void {
  const args = row.args as DataMap;
  if (row.state === "undone") tally.undone.push(row);
  else if (row.prunedAt) tally.pruned++;
  else if (tally.whole.push(row) === 1) tally.common = Object.entries(args);
  else tally.common = tally.common.filter(([key, value]) => sameData(args[key] ?? null, value));
}

function talliesOf(rows: readonly Row[]): Map<string, Tally> {
  let known = counted.get(rows[0]);
  if (!known?.rows.every((row, index) => row === rows[index])) known = { rows: [], tallies: new Map() };
  counted.set(rows[0], known);
  for (const row of rows.slice(known.rows.length)) {
    known.rows.push(row);
    if (row.state !== "done" && (row.state !== "undone" || row.prunedAt)) continue;
    const tally = known.tallies.get(row.tool) ?? { whole: [], common: [], pruned: 0, undone: [] };
    known.tallies.set(row.tool, tally);
    add(tally, row);
  }
  return known.tallies;
}

function line(row: Row, secrets: Redactor): string {
  const payloads = [argumentsOf(row), row.result ?? null];
  const [args, result] = secrets.learn(payloads).data(payloads, SHORTEST_CERTAIN);
  return `(tool/${row.tool} ${preview(args, 400)}) => ${preview(result, 120, 3)}`;
}

/** A line for each, unless that is too long. */
function listed(rows: readonly Row[], secrets: Redactor): string[] | undefined {
  const lines: string[] = [];
  let characters = 0;
  for (const row of rows) {
    const text = line(row, secrets);
    characters += text.length + 1;
    if (characters > LISTED_CHARACTERS) return undefined;
    lines.push(text);
  }
  return lines;
}

function summary(tool: string, { whole, common }: Tally, secrets: Redactor): string[] {
  if (whole.length === 0) return [];
  const args = Object.fromEntries(common);
  const shared =
    whole.length > 1 && common.length > 0
      ? `, all with ${preview(secrets.learn(args).data(args, SHORTEST_CERTAIN), 200)}`
      : "";
  const samples = whole.length > SAMPLES ? [whole[0], ...whole.slice(1 - SAMPLES)] : whole;
  return [`${whole.length} × tool/${tool}${shared}, such as:`, ...samples.map((row) => `  ${line(row, secrets)}`)];
}

function undoneNote(tallies: [string, Tally][], secrets: Redactor): string {
  const undone = tallies.flatMap(([, tally]) => tally.undone);
  const lines = undone.slice(0, MOST_UNDONE).map((row) => line(row, secrets));
  if (undone.length > MOST_UNDONE) lines.push(`And ${undone.length - MOST_UNDONE} more.`);
  return undone.length === 0 ? "" : `\n\n${[UNDONE_HEADING, ...lines].join("\n")}`;
}

/** A model that retries must be told what was done, so that it repeats a write exactly or leaves it out. */
export function writesNote(
  rows: readonly Row[],
  secrets: Redactor,
  isShown: (tool: string) => boolean = () => true,
): string {
  const shown = rows.length === 0 ? [] : [...talliesOf(rows)].filter(([tool]) => isShown(tool));
  const tallies = shown.filter(([, { whole, pruned }]) => whole.length + pruned > 0);
  if (tallies.length === 0) return undoneNote(shown, secrets);
  const erased = tallies
    .filter(([, { pruned }]) => pruned > 0)
    .slice(0, SUMMARISED_TOOLS)
    .map(([tool, { pruned }]) => `${pruned} × tool/${tool}, whose arguments and results have since been erased`);
  const whole = tallies.reduce((sum, [, tally]) => sum + tally.whole.length, 0);
  const all = tallies.reduce((sum, [, { pruned }]) => sum + pruned, whole);
  const isListed = ({ state, prunedAt, tool }: Row): boolean => state === "done" && !prunedAt && isShown(tool);
  const lines = (whole <= MOST_LISTED && listed(rows.filter(isListed), secrets)) || [
    ...tallies.slice(0, SUMMARISED_TOOLS).flatMap(([tool, tally]) => summary(tool, tally, secrets)),
    `This list is cut. (mission/writes) gives all ${all}, each as {:tool :args :result}: use it to skip what is done.`,
  ];
  return `\n\n${[HEADING, ...erased, ...lines].join("\n")}${undoneNote(shown, secrets)}`;
}
