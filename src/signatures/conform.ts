import { type Data, type DataMap, isDataMap, narrowInteger, ownValue, setKey } from "../data/data.ts";
import { didYouMean } from "../data/suggest.ts";
import { type ObjectType, type Type, typeText } from "./type.ts";

export type Path = readonly (string | number)[];

export interface Problem {
  path: Path;
  message: string;
}

const MAX_PROBLEMS = 10;
const DATETIME = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

function mention(value: Data): string {
  if (value === null) return "nil";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  if (typeof value === "string")
    return `string ${JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value)}`;
  return `${typeof value === "boolean" ? "bool" : Number.isInteger(Number(value)) ? "int" : "float"} ${value}`;
}

function inUtc(text: string): string | undefined {
  const day = DATETIME.exec(text)?.[1];
  // Date.parse takes February 30 as a day in March.
  if (!day || Number.isNaN(Date.parse(text)) || !new Date(day).toISOString().startsWith(day)) return undefined;
  return text.endsWith("Z") ? text : new Date(text).toISOString().replace(".000Z", "Z");
}

/** The value as the scalar type has it, or undefined. */
function asScalar(kind: Type["kind"], value: Data, lenient: boolean): Data | undefined {
  if (typeof value !== "string") {
    if (kind === "int") return Number.isSafeInteger(value) || typeof value === "bigint" ? value : undefined;
    if (kind === "float") return Number.isFinite(value) || typeof value === "bigint" ? value : undefined;
    if (kind === "bool") return typeof value === "boolean" ? value : undefined;
    return (kind === "map" && isDataMap(value)) || (kind === "nil" && value === null) ? value : undefined;
  }
  if (kind === "string" || kind === "keyword" || kind === "fn") return value;
  if (kind === "datetime") return inUtc(value);
  if (!lenient) return undefined;
  if (kind === "int" && /^-?(0|[1-9]\d{0,99})$/.test(value)) return narrowInteger(BigInt(value));
  if (kind === "float" && /^-?(0|[1-9]\d{0,14})(\.\d+)?$/.test(value)) return Number(value);
  return kind === "bool" && (value === "true" || value === "false") ? value === "true" : undefined;
}

/** Field names match whatever their separators and case: `order-id`, `order_id` and `orderId`. */
const folded = (name: string): string => name.replace(/[-_]/g, "").toLowerCase();

class Checker {
  readonly problems: Problem[] = [];
  private readonly path: (string | number)[] = [];
  private readonly lenient: boolean;

  constructor(lenient: boolean) {
    this.lenient = lenient;
  }

  private report(message: string, ...more: string[]): void {
    if (this.problems.length < MAX_PROBLEMS) this.problems.push({ path: [...this.path, ...more], message });
  }

  private within(step: string | number, type: Type, value: Data): Data {
    this.path.push(step);
    const conformed = this.check(type, value);
    this.path.pop();
    return conformed;
  }

  object({ fields }: ObjectType, value: DataMap, closed: boolean): DataMap {
    const conformed: DataMap = {};
    for (const key of Object.keys(value)) {
      const field =
        fields.find(({ name }) => name === key) ??
        fields.find(
          ({ name }) => folded(name) === folded(key) && !Object.hasOwn(value, name) && !Object.hasOwn(conformed, name),
        );
      if (!field && closed) {
        const names = fields.map(({ name }) => name);
        this.report(
          `not a parameter.${didYouMean(key, names) || ` The parameters are: ${names.join(", ") || "none"}.`}`,
          key,
        );
      }
      const item = value[key];
      const isChecked = field && !(field.optional && item === null);
      setKey(conformed, field?.name ?? key, isChecked ? this.within(field.name, field.type, item) : item);
    }
    for (const { name, type, optional } of fields) {
      if (!optional && ownValue(conformed, name) === undefined)
        this.report(`missing, expected ${typeText(type)}`, name);
    }
    return conformed;
  }

  private union(options: Type[], value: Data): Data | undefined {
    // An option that fits as it stands is preferred to one that fits by coercion.
    for (const lenient of new Set([false, this.lenient])) {
      for (const option of options) {
        const trial = new Checker(lenient);
        const conformed = trial.check(option, value);
        if (trial.problems.length === 0) return conformed;
      }
    }
    const rest = options.filter(({ kind }) => kind !== "nil");
    return rest.length === 1 ? this.check(rest[0], value) : undefined;
  }

  check(type: Type, value: Data): Data {
    let conformed: Data | undefined;
    if (type.kind === "any") conformed = value;
    else if (type.kind === "union") conformed = this.union(type.options, value);
    else if (type.kind === "enum") conformed = type.values.find((allowed) => allowed === value);
    else if (type.kind === "object") conformed = isDataMap(value) ? this.object(type, value, false) : undefined;
    else if (type.kind !== "list") conformed = asScalar(type.kind, value, this.lenient);
    else if (Array.isArray(value)) conformed = value.map((item, index) => this.within(index, type.of, item));
    if (conformed !== undefined) return conformed;
    const expected = type.kind === "datetime" ? ":datetime (ISO 8601 with an offset)" : typeText(type).slice(0, 200);
    this.report(`expected ${expected}, got ${mention(value)}`);
    return value;
  }
}

/**
 * Checks a value, and gives it with its declared fields spelled as declared. Arguments may have quoted numbers and
 * booleans but no undeclared key; a result may have extra keys but is not coerced.
 */
export function conform(type: Type, value: Data, as: "arguments" | "result"): { value: Data; problems: Problem[] } {
  const checker = new Checker(as === "arguments");
  const isParams = as === "arguments" && type.kind === "object" && isDataMap(value);
  return {
    value: isParams ? checker.object(type, value, !type.open) : checker.check(type, value),
    problems: checker.problems,
  };
}

export function problemsText(problems: readonly Problem[]): string {
  const where = (path: Path): string =>
    path
      .map((step, index) => (typeof step === "number" ? `[${step}]` : `${index > 0 ? "." : ""}${step.slice(0, 60)}`))
      .join("");
  return problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => (path.length > 0 ? `${where(path)}: ${message}` : message))
    .join("; ");
}
