export const count = (value: number): string => value.toLocaleString("en");

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** For a number that is text, since it may have more digits than a float. */
export const grouped = (digits: string): string => digits.replace(/(?<=^-?\d+)(?=(\d{3})+(?!\d))/g, ",");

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
