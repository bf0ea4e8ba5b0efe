import type { Money } from "../views.ts";

export const count = (value: number): string => value.toLocaleString("en");

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** The amount is text, since it may have more digits than a float. None is dropped, and a currency's own are filled in. */
export function money({ amount, currency }: Money): string {
  const [whole, fraction = ""] = amount.split(".");
  const style = currency && /^[A-Z]{3}$/.test(currency) ? { style: "currency" as const, currency } : {};
  const places = fraction
    .replace(/0+$/, "")
    .padEnd(new Intl.NumberFormat("en", style).resolvedOptions().minimumFractionDigits ?? 0, "0");
  return whole.replace(/(?<=\d)(?=(\d{3})+$)/g, ",") + (places && `.${places}`) + (currency ? ` ${currency}` : "");
}

export const compact = (value: number): string => value.toLocaleString("en", { notation: "compact" });

/** In the currency of the aliases' prices, which the store does not name. */
export const cost = (value: number): string =>
  value.toLocaleString("en", { minimumFractionDigits: value < 1 ? 4 : 2, maximumFractionDigits: value < 1 ? 4 : 2 });

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} d`;
}

export function ago(at: number): string {
  const ms = Date.now() - at;
  return ms < 60_000 ? "just now" : `${duration(ms)} ago`;
}

export const dateTime = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const words = (name: string): string => name.replaceAll("-", " ");
