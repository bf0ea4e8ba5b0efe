import type { BigDecimal } from "bigdecimal.js";
import { decimals } from "../lisp/values/decimal.ts";
import type { Summary } from "../tools/review.ts";

// Only a tool's `summary` says what a write is worth. No argument is taken for an amount by its name or its type.

export interface Sum {
  tool: string;
  currency: string | undefined;
  count: number;
  amount: string;
  most: string;
}

/** As plain digits. An amount that has been redacted is none. */
export const amountOf = ({ amount }: Partial<Summary> = {}): string | undefined =>
  Number.isFinite(Number.parseFloat(String(amount))) && Number.isFinite(Number(amount))
    ? decimals().Big(String(amount)).toPlainString()
    : undefined;

/** One for each tool and currency, since a refund does not add to a charge, nor dollars to yen. */
export function sumsOf(priced: { tool: string; amount: string; currency?: string | undefined }[]): Sum[] {
  const groups = new Map<string, { tool: string; currency: string | undefined; amounts: BigDecimal[] }>();
  for (const { tool, amount, currency } of priced) {
    const name = JSON.stringify([tool, currency]);
    const group = groups.get(name) ?? { tool, currency, amounts: [] };
    groups.set(name, group).get(name)?.amounts.push(decimals().Big(amount));
  }
  return [...groups.values()].map(({ tool, currency, amounts }) => ({
    tool,
    currency,
    count: amounts.length,
    amount: amounts.reduce((sum, one) => sum.add(one)).toPlainString(),
    most: amounts.reduce((most, one) => (one.compareTo(most) > 0 ? one : most)).toPlainString(),
  }));
}
