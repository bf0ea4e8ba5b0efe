import { refuseUnknownOptions } from "./descriptor.ts";

const PERIODS = ["hour", "day", "week", "month", "year"] as const;

/** A string is the digits of an exact decimal. */
export type Amount = number | bigint | string;

/** A cap on what a tool's writes add up to, across all the missions of a tenant. */
export interface Quota<Args = unknown, Caller = unknown> {
  /** Whose quota a write draws on. Without it, all of the tool's writes share one. */
  key?(args: Args, caller: Caller): string | number | bigint;
  /** Without it, each write counts as 1. */
  amount?(args: Args, caller: Caller): Amount;
  max: Amount;
  /** A calendar period. Without it, the quota never starts afresh. */
  per?: (typeof PERIODS)[number];
  /** In which periods begin. It is UTC unless given. */
  timezone?: string;
  over?: "hold" | "decline";
}

/** The digits of an amount that is 0 or more, or undefined for anything else. */
export function amountText(amount: unknown): string | undefined {
  if (typeof amount === "number") return amount >= 0 && amount < Infinity ? String(amount) : undefined;
  const isDigits =
    (typeof amount === "string" || typeof amount === "bigint") && /^\d{1,100}(\.\d{1,100})?$/.test(`${amount}`);
  return isDigits ? `${amount}` : undefined;
}

export function checkQuota(quota: Quota, refuse: (message: string) => never): void {
  if (typeof quota !== "object" || quota === null) refuse('quota must be an object, as in { max: 500, per: "day" }.');
  refuseUnknownOptions("quota", quota, ["key", "amount", "max", "per", "timezone", "over"]);
  for (const hook of ["key", "amount"] as const)
    if (quota[hook] !== undefined && typeof quota[hook] !== "function") refuse(`quota.${hook} must be a function.`);
  if (amountText(quota.max) === undefined) refuse("quota.max must be a number, 0 or more.");
  if (quota.per !== undefined && !PERIODS.includes(quota.per))
    refuse(`quota.per must be one of: ${PERIODS.join(", ")}.`);
  if (![undefined, "hold", "decline"].includes(quota.over)) refuse('quota.over must be "hold" or "decline".');
  try {
    if (quota.timezone !== undefined) calendarOf(quota.timezone);
  } catch {
    refuse(`quota.timezone must be a time zone, such as "Europe/Berlin", and ${quota.timezone} is not one.`);
  }
}

const calendars = new Map<string, Intl.DateTimeFormat>();

function calendarOf(timeZone: string): Intl.DateTimeFormat {
  // Sweden writes a time as ISO 8601 does.
  const calendar =
    calendars.get(timeZone) ?? new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  calendars.set(timeZone, calendar);
  return calendar;
}

const DAY_MS = 86_400_000;
const DAYS = { hour: 1, day: 1, week: 7, month: 31, year: 366 };
const CHARACTERS = { hour: 13, day: 10, month: 7, year: 4 };

/** A time by which the period that `time` falls in is over, on every host's clock. */
export const afterPeriod = ({ per }: Quota, time: number): number | undefined => per && time + (DAYS[per] + 1) * DAY_MS;

/** Names the period that `time` falls in. A week is named after its Monday. */
export function periodAt({ per, timezone }: Quota, time: number): string | null {
  if (per === undefined) return null;
  const local = timezone ? calendarOf(timezone).format(time).replace(" ", "T") : new Date(time).toISOString();
  if (per !== "week") return local.slice(0, CHARACTERS[per]);
  const day = new Date(local.slice(0, CHARACTERS.day));
  return `week of ${new Date(day.getTime() - ((day.getUTCDay() + 6) % 7) * DAY_MS).toISOString().slice(0, CHARACTERS.day)}`;
}
