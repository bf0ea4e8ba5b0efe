import type { Summary } from "../../tools/review.ts";
import { amountOf, sumsOf } from "../sums.ts";
import type { Presenter } from "./presenter.ts";
import type { Money, Totals } from "./views.ts";

/** An amount that is a copy of a secret is none. */
export function moneyOf(summary: Summary | undefined, show: Presenter): Money | undefined {
  const amount = amountOf(summary);
  if (summary?.amount === undefined || amount === undefined || show.redacted(summary.amount) !== summary.amount)
    return undefined;
  return { amount, currency: summary.currency && show.brief(summary.currency) };
}

export function totalsOf(writes: { tool: string; summary?: Summary | undefined }[], show: Presenter): Totals {
  const priced = writes.flatMap(({ tool, summary }) => {
    const money = moneyOf(summary, show);
    return money ? [{ tool, ...money }] : [];
  });
  return { sums: sumsOf(priced), unpriced: writes.length - priced.length };
}

export function grouped<Item>(items: Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(nameOf(item))?.push(item)) groups.set(nameOf(item), [item]);
  return groups;
}
