import type { Period } from "../ledger/database.ts";

/** A `Date`, an ISO time or date, or milliseconds. A time with no offset is in UTC, wherever it is read. */
export type Time = Date | string | number;

export interface Between {
  since?: Time | undefined;
  /** What is of this very time is left out. */
  until?: Time | undefined;
}

const ISO = /^(\d{4}-\d\d-\d\d)(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/;

function fromIso(text: string): number {
  const [, day, offset] = ISO.exec(text) ?? [];
  // The 30th of February would otherwise be read as a day in March.
  if (!day || new Date(day).toJSON()?.startsWith(day) !== true) return Number.NaN;
  return Date.parse(offset || text === day ? text : `${text}Z`);
}

function millisecondsOf(name: string, time: Time | undefined): number | undefined {
  if (time === undefined) return undefined;
  const ms = typeof time === "string" ? fromIso(time) : time instanceof Date ? time.getTime() : time;
  // An order has room for times up to the year 5188.
  if (Number.isFinite(ms)) return Math.min(Math.max(0, Math.ceil(ms)), 36 ** 9 - 1);
  throw new TypeError(`${name} must be a time, such as 2027-01-31 or 2027-01-31T09:00:00Z.`);
}

export const periodOf = ({ since, until }: Between): Record<keyof Period, number | undefined> => ({
  since: millisecondsOf("since", since),
  until: millisecondsOf("until", until),
});
