import { Big, type BigDecimal } from "bigdecimal.js";
import type { Summary } from "../../tools/review.ts";
import type { Presenter } from "./presenter.ts";
import type { Money, Totals } from "./views.ts";

// Only a tool's `summary` says what a write is worth. No argument is taken for an amount by its name or its type.

/** An amount that is a copy of a secret is none. */
export function moneyOf({ amount, currency }: Summary = { text: "" }, show: Presenter): Money | undefined {
  if (amount === undefined || !Number.isFinite(Number.parseFloat(String(amount))) || show.redacted(amount) !== amount)
    return undefined;
  return { amount: Big(String(amount)).toPlainString(), currency: currency && show.brief(currency) };
}

/** One for each tool and currency, since a refund does not add to a charge, nor dollars to yen. */
export function totalsOf(writes: { tool: string; summary?: Summary | undefined }[], show: Presenter): Totals {
  const groups = new Map<string, { tool: string; currency: string | undefined; amounts: BigDecimal[] }>();
  let unpriced = 0;
  for (const { tool, summary } of writes) {
    const money = moneyOf(summary, show);
    if (!money) {
      unpriced++;
      continue;
    }
    const name = JSON.stringify([tool, money.currency]);
    const group = groups.get(name) ?? { tool, currency: money.currency, amounts: [] };
    groups.set(name, group).get(name)?.amounts.push(Big(money.amount));
  }
  const sums = [...groups.values()].map(({ tool, currency, amounts }) => ({
    tool,
    currency,
    count: amounts.length,
    amount: amounts.reduce((sum, one) => sum.add(one)).toPlainString(),
    most: amounts.reduce((most, one) => (one.compareTo(most) > 0 ? one : most)).toPlainString(),
  }));
  return { sums, unpriced };
}

export function grouped<Item>(items: Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(nameOf(item))?.push(item)) groups.set(nameOf(item), [item]);
  return groups;
}
