import type * as Joda from "@js-joda/core";
import { raise, wrongType } from "../../errors.ts";
import { spend } from "../../machine.ts";
import { isNumber, toNumber } from "../../values/numbers.ts";
import { Opaque, type Value } from "../../values/types.ts";
import { joda, loadZonesFor } from "./joda.ts";

const PARSED = [
  "LocalDate",
  "LocalTime",
  "LocalDateTime",
  "Instant",
  "ZonedDateTime",
  "OffsetDateTime",
  "YearMonth",
  "Year",
  "MonthDay",
  "Duration",
  "Period",
] as const;
const NAMED = ["DayOfWeek", "Month", "ChronoUnit", "ChronoField"] as const;
const KINDS = [...PARSED, ...NAMED, "ZoneOffset", "ZoneId", "DateTimeFormatter"] as const;

const kindsByClass = new WeakMap<object, string>();

function kindOf(inner: object): string {
  let found = kindsByClass.get(inner.constructor);
  if (found === undefined) {
    found = KINDS.find((kind) => inner instanceof (joda()[kind] as unknown as typeof Object)) ?? "TemporalAdjuster";
    kindsByClass.set(inner.constructor, found);
  }
  return found;
}

/** A java.time value. The library's object stays inside: programs reach only the methods that are listed by name. */
export class Temporal extends Opaque {
  readonly typeName: string;
  readonly inner: object;
  /** The call that made it, for the kinds that have no text to be parsed from. */
  private readonly origin: string | undefined;

  constructor(inner: object, origin?: string, typeName?: string) {
    super();
    this.inner = inner;
    this.origin = origin;
    this.typeName = typeName ?? kindOf(inner);
  }

  toText(): string {
    return this.typeName === "TemporalAdjuster" || this.typeName === "DateTimeFormatter"
      ? this.toSource()
      : String(this.inner);
  }

  override toSource(): string {
    const { typeName, inner, origin } = this;
    if (origin) return origin;
    if (NAMED.some((kind) => kind === typeName))
      return `${typeName}/${String(inner)
        .replace(/\B(?=[A-Z][a-z])/g, "_")
        .toUpperCase()}`;
    return `(${typeName}/${PARSED.some((kind) => kind === typeName) ? "parse" : "of"} "${inner}")`;
  }

  override identity(): string {
    return this.toSource();
  }

  override compareTo(other: Value): number | undefined {
    if (!(other instanceof Temporal) || other.typeName !== this.typeName || !("compareTo" in this.inner))
      return undefined;
    return (this.inner as Joda.LocalDate).compareTo(other.inner as Joda.LocalDate);
  }
}

/** Runs a call into the library, whose complaints become exceptions of the program. */
export function guarded<T>(compute: () => T): T {
  spend(100);
  try {
    return compute();
  } catch (error) {
    if (!(error instanceof Error) || error.message.includes("call stack")) throw error;
    const className =
      error.name === "DateTimeParseException" || error.name === "ArithmeticException"
        ? error.name
        : "DateTimeException";
    return raise(
      className,
      error instanceof TypeError
        ? "These arguments do not suit this java.time call."
        : error.message
            .split("\n")[0]
            .replace(/(at index \d+): .*/, "$1")
            .replace(/^(Text '(.*)' could not be parsed: .*): \2, at index: 0$/, "$1")
            .replace(
              /Invalid date '-?\d+' '(\d+)' '(\d+)'/,
              (_, month, day) => `Invalid date '${joda().Month.of(Number(month))} ${day}'`,
            )
            .slice(0, 300),
    );
  }
}

const LONGEST_TEXT = 1000;

export function unwrap(value: Value): unknown {
  if (value instanceof Temporal) return value.inner;
  if (isNumber(value)) return Math.trunc(toNumber(value));
  if (typeof value !== "string") return wrongType("a java.time value, a number or a string", value);
  if (value.length > LONGEST_TEXT) raise("DateTimeParseException", "The text is too long to be a date or a time.");
  loadZonesFor(value);
  return value;
}

export function wrap(result: unknown, origin?: string): Value {
  if (typeof result === "number") return result + 0;
  if (typeof result === "string" || typeof result === "boolean") return result;
  return typeof result === "object" && result !== null ? new Temporal(result, origin) : null;
}

/** `name` always comes from a list in this folder, and never from a program. */
export function invoke(target: object, name: string, args: readonly unknown[]): unknown {
  return (target as Record<string, (...args: unknown[]) => unknown>)[name](...args);
}

export const isTemporal = (value: Value, typeName: string): value is Temporal =>
  value instanceof Temporal && value.typeName === typeName;
