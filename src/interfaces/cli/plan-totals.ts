import type { Caution, PlannedWrite } from "../../ledger/outcome.ts";
import { amountOf, sumsOf } from "../sums.ts";
import { printable } from "./terminal.ts";

// The end of a long plan is all that stays on the screen, so it repeats what a reviewer must not miss.

const SHOWN_RUNS = 10;

/** What the writes add up to. Both directions are shown, since a net amount can hide large ones that cancel out. */
export function amountLines(writes: PlannedWrite[]): string[] {
  const priced = writes.flatMap(({ tool, summary, omitted }) => {
    const amount = omitted ? undefined : amountOf(summary);
    return amount === undefined ? [] : [{ tool, amount, currency: summary?.currency }];
  });
  const directions = [false, true].flatMap((isNegative) =>
    sumsOf(priced.filter(({ amount }) => amount.startsWith("-") === isNegative)),
  );
  const lines = sumsOf(priced).map(({ tool, currency, amount, count }) => {
    const parts = directions.filter((sum) => sum.tool === tool && sum.currency === currency);
    const split = parts.length > 1 ? ` (${parts[0].amount} and ${parts[1].amount})` : "";
    const total = [amount, currency ?? []].flat().join(" ");
    return printable(`Total of ${count} ${tool}: ${total}${split}.`);
  });
  const unpriced = writes.filter(({ omitted }) => !omitted).length - priced.length;
  return lines.length > 0 && unpriced > 0 ? [...lines, `Writes with no amount, and in no total: ${unpriced}.`] : lines;
}

/** Ascending indexes, as `--omit` takes them. */
function runsText(indexes: number[]): string {
  const firsts = indexes.filter((index, at) => indexes[at - 1] !== index - 1);
  const lasts = indexes.filter((index, at) => indexes[at + 1] !== index + 1);
  const runs = firsts.map((first, at) => (first === lasts[at] ? `${first}` : `${first}-${lasts[at]}`));
  return runs.slice(0, SHOWN_RUNS).join(",") + (runs.length > SHOWN_RUNS ? " and more" : "");
}

export function cautionLines(writes: PlannedWrite[]): string[] {
  const byReason = new Map<Caution["reason"], number[]>();
  for (const [index, { caution, omitted }] of writes.entries())
    if (caution && !omitted && !byReason.get(caution.reason)?.push(index)) byReason.set(caution.reason, [index]);
  return [...byReason].map(([reason, indexes]) => {
    const which = `${indexes.length === 1 ? "write" : `${indexes.length} writes:`} ${runsText(indexes)}`;
    const effect = reason === "over-quota" ? " Approving the plan lets the quota be exceeded." : "";
    return `CAUTION (${reason}) on ${which}.${effect}`;
  });
}
