import { machine } from "./machine.ts";
import { BoxedFloat, Char, Keyword, Opaque, typeName, type Value } from "./values/types.ts";

/** A fault in the source, found before any of it runs. */
export class SourceError extends Error {
  readonly reason: string;
  readonly offset: number;
  constructor(reason: string, message: string, offset: number) {
    super(message);
    this.reason = reason;
    this.offset = offset;
  }
}

/** The exception classes that programs can name, each with its parent and the reason that the host sees. */
export const exceptionClasses: ReadonlyMap<string, { parent?: string; reason: string }> = new Map(
  Object.entries({
    Throwable: { reason: "thrown" },
    Error: { parent: "Throwable", reason: "thrown" },
    AssertionError: { parent: "Error", reason: "assertion-failed" },
    Exception: { parent: "Throwable", reason: "thrown" },
    RuntimeException: { parent: "Exception", reason: "thrown" },
    ExceptionInfo: { parent: "RuntimeException", reason: "thrown" },
    ArithmeticException: { parent: "RuntimeException", reason: "arithmetic-error" },
    ClassCastException: { parent: "RuntimeException", reason: "type-error" },
    NullPointerException: { parent: "RuntimeException", reason: "type-error" },
    IllegalArgumentException: { parent: "RuntimeException", reason: "invalid-argument" },
    IllegalStateException: { parent: "RuntimeException", reason: "invalid-state" },
    UnsupportedOperationException: { parent: "RuntimeException", reason: "unsupported" },
    IndexOutOfBoundsException: { parent: "RuntimeException", reason: "out-of-bounds" },
    StringIndexOutOfBoundsException: { parent: "IndexOutOfBoundsException", reason: "out-of-bounds" },
    NumberFormatException: { parent: "IllegalArgumentException", reason: "invalid-argument" },
    ArityException: { parent: "IllegalArgumentException", reason: "arity-error" },
    ArrayIndexOutOfBoundsException: { parent: "IndexOutOfBoundsException", reason: "out-of-bounds" },
    NoSuchElementException: { parent: "RuntimeException", reason: "out-of-bounds" },
    IllegalFormatException: { parent: "IllegalArgumentException", reason: "invalid-argument" },
    PatternSyntaxException: { parent: "IllegalArgumentException", reason: "invalid-argument" },
    ParseException: { parent: "Exception", reason: "invalid-argument" },
    URISyntaxException: { parent: "Exception", reason: "invalid-argument" },
    IOException: { parent: "Exception", reason: "thrown" },
    TimeoutException: { parent: "Exception", reason: "thrown" },
    DateTimeException: { parent: "RuntimeException", reason: "invalid-argument" },
    DateTimeParseException: { parent: "DateTimeException", reason: "invalid-argument" },
  }),
);

const PACKAGES: readonly [string, RegExp][] = [
  [
    "clojure.lang",
    /^(ExceptionInfo|ArityException|Keyword|Symbol|BigInt|Atom|Volatile|Delay|LazySeq|Fn|Persistent.*)$/,
  ],
  ["java.math", /^(Big|RoundingMode|MathContext)/],
  ["java.util.regex", /^(Pattern|Matcher)/],
  ["java.util", /^(Date|UUID|Locale|NoSuchElementException|IllegalFormatException)$/],
  ["java.time.format", /^DateTime(Formatter|ParseException)$/],
  ["java.time", /^(Local|Zone|Offset|Year|Month|DayOfWeek|Instant|Duration|Period|DateTime)/],
  ["java.text", /^ParseException$|Format$/],
  ["java.net", /^URI/],
  ["java.io", /^IOException$/],
  ["java.util.concurrent", /^TimeoutException$/],
];

/** A class's name with its package, as Java prints it. */
export const qualified = (className: string): string =>
  `${PACKAGES.find(([, names]) => names.test(className))?.[0] ?? "java.lang"}.${className}`;

/** An exception that a program can catch. It is a value, and not an `Error`, because stack traces are slow. */
export class Thrown extends Opaque {
  readonly typeName: string;
  readonly message: string | null;
  readonly data: Value;
  readonly cause: Value;
  readonly reason: string;
  /** Advice for the model, kept out of the message so that `ex-message` gives what Clojure would. */
  readonly hint: string | undefined;
  readonly at = machine.at;

  constructor(
    className: string,
    message: string | null,
    more: { data?: Value; cause?: Value; reason?: string; hint?: string } = {},
  ) {
    super();
    this.typeName = className;
    this.message = message;
    this.data = more.data ?? null;
    this.cause = more.cause ?? null;
    this.reason = more.reason ?? exceptionClasses.get(className)?.reason ?? "thrown";
    this.hint = more.hint;
  }

  isA(className: string): boolean {
    for (let name: string | undefined = this.typeName; name; name = exceptionClasses.get(name)?.parent) {
      if (name === className) return true;
    }
    return false;
  }

  toText(): string {
    return qualified(this.typeName) + (this.message === null ? "" : `: ${this.message}`);
  }
}

export function raise(className: string, message: string, hint?: string): never {
  throw new Thrown(className, message, { hint });
}

/** A value in a few words, for an error message. */
export function mention(value: Value): string {
  const type = typeName(value);
  if (value === null) return type;
  if (typeof value === "string")
    return `${type} ${JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value)}`;
  if (typeof value === "number" || typeof value === "boolean") return `${type} ${value}`;
  if (value instanceof BoxedFloat)
    return `${type} ${Number.isInteger(value.value) ? value.value.toFixed(1) : value.value}`;
  if (value instanceof Keyword) return `${type} :${value.name.slice(0, 40)}`;
  if (value instanceof Char) return `${type} \\${value.text}`;
  return `${/^[aeiou]/i.test(type) ? "an" : "a"} ${type}`;
}

const NIL_HINT = "A missing key gives nil: check the key's name, or supply a default with (or x default).";

export function wrongType(expected: string, got: Value, hint?: string): never {
  const message = `Expected ${expected}, got ${mention(got)}.`;
  return got === null ? raise("NullPointerException", message, NIL_HINT) : raise("ClassCastException", message, hint);
}

export function wrongArity(name: string, count: number | string, usage: string): never {
  return raise("ArityException", `Wrong number of args (${count}) passed to ${name}.`, `It takes ${usage}.`);
}
