const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d+(?:\.\d+)?)(ms|[smhdw]) ?/g;

/** The milliseconds in `500ms`, `3d` or `1h30m`. A day is 24 hours. */
export function durationMs(text: string): number | undefined {
  if (text === "" || text.length > 100 || text.replace(PART, "") !== "") return undefined;
  return Math.round([...text.matchAll(PART)].reduce((ms, [, count, unit]) => ms + Number(count) * UNIT_MS[unit], 0));
}

/** The end of the year 9999, after which a time has no ordinary ISO form. */
export const LATEST_TIME = 253_402_300_799_999;

/** An ISO 8601 time that says where it is. One without an offset would mean something else on each machine. */
export function instantMs(text: string): number | undefined {
  const [, day] = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  const ms = day ? Date.parse(text) : Number.NaN;
  // `Date.parse` would take 30 February for 2 March.
  return !Number.isNaN(ms) && new Date(day).toISOString().startsWith(day) ? ms : undefined;
}
