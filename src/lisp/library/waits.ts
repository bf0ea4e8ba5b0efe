import { durationMs, instantMs } from "../../data/time.ts";
import { define, stepwise } from "../builtin.ts";
import { mention, raise, wrongType } from "../errors.ts";
import { ask, type Steps } from "../suspension.ts";
import { get } from "../values/access.ts";
import { isNumber, toNumber } from "../values/numbers.ts";
import { toArray } from "../values/sequence.ts";
import { isMap, type KeyValue, Keyword, type Value, WAITING } from "../values/types.ts";
import { millisOf } from "./time/legacy.ts";
import { Temporal } from "./time/temporal.ts";

const refuse = (message: string, hint: string): never => raise("IllegalArgumentException", message, hint);
const nameOf = (key: Value): Value => (key instanceof Keyword ? key.name : key);

function lengthOf(duration: Value): number {
  let ms: number | undefined;
  if (typeof duration === "string") ms = durationMs(duration);
  else if (isNumber(duration)) ms = Math.ceil(toNumber(duration));
  else if (duration instanceof Temporal && duration.typeName === "Duration")
    ms = (duration.inner as { toMillis(): number }).toMillis();
  if (ms !== undefined && ms >= 0 && Number.isFinite(ms)) return ms;
  return refuse(`Expected a duration, got ${mention(duration)}.`, 'Write it as in "30s", "5m", "2h" or "3d".');
}

function timeOf(instant: Value): number {
  const ms = typeof instant === "string" ? instantMs(instant) : Math.ceil(millisOf(instant));
  if (ms !== undefined && Number.isFinite(ms)) return ms;
  return refuse(`Expected an instant, got ${mention(instant)}.`, 'Give its offset, as in "2030-01-31T09:00:00Z".');
}

function* signal(name: Value, options: Value = null): Steps {
  if (typeof nameOf(name) !== "string") return wrongType("the name of a signal", name);
  if (options !== null && !isMap(options)) return wrongType("a map of options", options, 'Write {:timeout "3d"}.');
  // A misspelt timeout must not mean waiting for ever.
  for (const [key] of toArray(options) as KeyValue[])
    if (nameOf(key) !== "timeout") refuse(`wait/signal has no option ${mention(key)}.`, "Its one option is :timeout.");
  const timeout = get(options, new Keyword("timeout"));
  const asked = ask("wait", "wait/signal", { signal: nameOf(name), ms: timeout === null ? null : lengthOf(timeout) });
  return get(asked === WAITING ? yield : asked, new Keyword("data"));
}

export const waits = [
  define(
    "wait/sleep",
    "[duration]",
    'Waits for a duration such as "30s", "2h" or "3d", holding no worker, and gives nil. A number is milliseconds.',
    (duration: Value) => ask("wait", "wait/sleep", { ms: lengthOf(duration) }),
    { gate: true },
  ),
  define(
    "wait/until",
    "[instant]",
    "Waits until an instant, or an ISO 8601 time with an offset, and gives nil.",
    (instant: Value) => ask("wait", "wait/until", { until: timeOf(instant) }),
    { gate: true },
  ),
  define(
    "wait/signal",
    "[name] [name options]",
    'Waits for the mission\'s next signal of this name, and gives its data. With {:timeout "3d"} it gives nil if none comes in time.',
    stepwise(signal),
    { gate: true },
  ),
];
