import { CronExpressionParser } from "cron-parser";
import { messageOf } from "../../tools/call.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { changeWithin, offsetAt } from "./clock-changes.ts";

export interface ScheduleSpec {
  /** Five fields, or six with seconds first. */
  cron: string;
  /** An IANA name. UTC unless given, so that it does not depend on which worker is asked. */
  timezone?: string | undefined;
  agent: string;
  input?: Record<string, unknown> | undefined;
  tenant?: string | undefined;
  /** Which of the ticks that came while no worker ran are started late. `latest` unless given. */
  missed?: "latest" | "all" | "skip" | undefined;
  /** Whether a tick starts while the mission of the one before is unfinished. `allow` unless given. */
  overlap?: "allow" | "skip" | undefined;
}

const OPTIONS = ["cron", "timezone", "agent", "input", "tenant", "missed", "overlap"];

/** A tick that is later than this was missed. */
export const GRACE_MS = 60_000;

const DAY_MS = 86_400_000;

/**
 * The tick after `time`. The library reads the expression at a fixed offset only: where clocks change by other than an
 * hour, it drops ticks or finds none.
 */
export function tickAfter({ cron, timezone = "UTC" }: ScheduleSpec, time: number): number {
  const expression = CronExpressionParser.parse(cron, { tz: "UTC" });
  const isHourly = expression.fields.hour.values.length === 24;
  /** The first match after `time` and from `start` on, by a clock with this offset. */
  const match = (start: number, offset: number): number => {
    expression.reset(new Date(Math.max(time, start - 1000) + offset));
    return expression.next().getTime() - offset;
  };
  for (let since = changeWithin(timezone, time - DAY_MS, time) ?? time - DAY_MS; ; ) {
    const [before, offset] = [offsetAt(timezone, since - 1), offsetAt(timezone, since)];
    // A time that the clocks repeat has had its tick, and one that they skip ticks as if they had not changed.
    let tick = match(before > offset && !isHourly ? since + before - offset : since, offset);
    const skipped = before < offset ? match(since, before) : Infinity;
    if (skipped < since + offset - before) tick = Math.min(tick, skipped);
    const change = changeWithin(timezone, Math.max(since, time), tick);
    if (change === undefined) return tick;
    since = change;
  }
}

/** The last tick up to `time`, given that `first` is one. It looks ever further back, since there may be millions. */
export function lastTick(spec: ScheduleSpec, first: number, time: number): number {
  for (let backMs = GRACE_MS; ; backMs *= 8) {
    let last: number | undefined;
    const from = time - backMs <= first ? first : tickAfter(spec, time - backMs);
    for (let tick = from; tick <= time; tick = tickAfter(spec, tick)) last = tick;
    if (last !== undefined) return last;
  }
}

export function checkSchedule(name: string, spec: ScheduleSpec): void {
  const what = `The schedule ${name}`;
  if (!/^[\w.-]{1,100}$/.test(name)) throw new TypeError(`${what} needs a name of letters, digits, ".", "-" and "_".`);
  if (typeof spec !== "object" || spec === null) throw new TypeError(`${what} must be { cron, agent }.`);
  refuseUnknownOptions(what, spec, OPTIONS);
  const { cron, timezone = "UTC", missed = "latest", overlap = "allow" } = spec;
  if (!["latest", "all", "skip"].includes(missed)) throw new TypeError(`${what}: missed is "latest", "all" or "skip".`);
  if (!["allow", "skip"].includes(overlap)) throw new TypeError(`${what}: overlap is "allow" or "skip".`);
  // The library would fill in missing fields, and make `H` a different minute for each worker.
  if (typeof cron !== "string" || !/^(@\w+|\S+(\s+\S+){4,5})$/.test(cron.trim()) || /\bH\b/.test(cron))
    throw new TypeError(`${what} needs a cron of five fields, or six with seconds first, such as "30 2 * * *".`);
  try {
    new Intl.DateTimeFormat("en", { timeZone: timezone });
  } catch {
    throw new TypeError(`${what} has an unknown timezone, ${timezone}. Give an IANA name, such as Europe/Berlin.`);
  }
  try {
    tickAfter(spec, Date.now());
  } catch (error) {
    throw new TypeError(`${what} has a cron that cannot be used, "${cron}": ${messageOf(error)}`);
  }
}
