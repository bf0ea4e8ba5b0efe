import { type Data, type DataMap, isDataMap, narrowInteger, ownValue, setKey } from "../../data/data.ts";
import { decimalDigits, EXACT_DIGITS, isNoisy, significantDigits, withPlaces } from "../../data/digits.ts";
import { foldedName } from "../../data/folded-name.ts";
import { didYouMean } from "../../data/suggest.ts";
import { type DecimalType, type Field, type ObjectType, type Type, typeText } from "./type.ts";

export type Path = readonly (string | number)[];

export interface Problem {
  path: Path;
  message: string;
}

/** A tool takes `arguments`, an agent takes `input`, and both give a `result`. */
export type Role = "arguments" | "input" | "result";

const MAX_PROBLEMS = 10;
const DATETIME = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
/** Valid without asking the calendar, which costs many times as much. */
const PLAINLY_UTC =
  /^\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30))T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?Z$/;

function mention(value: Data): string {
  if (value === null) return "nil";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  if (typeof value === "string")
    return `string ${JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value)}`;
  return `${typeof value === "boolean" ? "bool" : Number.isInteger(Number(value)) ? "int" : "float"} ${value}`;
}

/** Problems with only the type of each value that they mention, for when one might be a secret. */
export const withoutValues = (problems: string): string =>
  problems.replace(/(got (?:string|int|float)) (?:"(?:[^"\\]|\\.)*"|[\w.+-]+)/g, "$1");

function inUtc(text: string): string | undefined {
  if (PLAINLY_UTC.test(text)) return text;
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
  // A program's decimal leaves it as text when it has more digits than a float is sure to hold.
  const isLongDecimal = kind === "float" && value.includes(".") && significantDigits(value).length > EXACT_DIGITS;
  if (isLongDecimal && decimalDigits(value) === value) return Number(value);
  if (!lenient) return undefined;
  if (kind === "int" && /^-?(0|[1-9]\d{0,99})$/.test(value)) return narrowInteger(BigInt(value));
  if (kind === "float" && /^-?(0|[1-9]\d{0,14})(\.\d+)?$/.test(value)) return Number(value);
  return kind === "bool" && (value === "true" || value === "false") ? value === "true" : undefined;
}

/** A write is known by its arguments, so there 19.9 and "19.90" must have one spelling. */
function asDecimal({ sentAs }: DecimalType, value: Data, as: Role): Data | undefined {
  const digits = typeof value === "number" && isNoisy(value) ? undefined : decimalDigits(value);
  if (digits === undefined || (as !== "arguments" && sentAs === undefined)) return digits;
  const shortest = withPlaces(digits, 0);
  if (sentAs === undefined) return shortest;
  // A service may go by the places that it is given.
  if (sentAs !== "number") return typeof value === "string" ? value : withPlaces(digits, sentAs.places);
  if (!shortest.includes(".")) return narrowInteger(BigInt(shortest));
  return significantDigits(shortest).length > EXACT_DIGITS ? undefined : Number(shortest);
}

function expectation(type: Type, value: Data): string {
  if (type.kind === "datetime") return ":datetime (ISO 8601 with an offset)";
  if (type.kind !== "decimal") return typeText(type).slice(0, 200);
  if (typeof value === "number" && isNoisy(value))
    return ":decimal (a float is not exact: compute with bigdec and literals such as 1.19M, and round with .setScale)";
  const isTooLong = type.sentAs === "number" && decimalDigits(value) !== undefined;
  return `:decimal (${isTooLong ? `of at most ${EXACT_DIGITS} digits` : 'a number, or digits such as "1234.50"'})`;
}

const spellings = new WeakMap<ObjectType, Map<string, Field | undefined>>();
const REMEMBERED_SPELLINGS = 1000;

/** Remembered, since every row of a table asks about the same keys. */
function fieldFor(type: ObjectType, key: string): Field | undefined {
  let known = spellings.get(type);
  if (!known) {
    known = new Map(type.fields.map((field) => [field.name, field]));
    spellings.set(type, known);
  }
  let field = known.get(key);
  if (field || known.has(key)) return field;
  field = type.fields.find(({ name }) => foldedName(name) === foldedName(key));
  if (known.size < REMEMBERED_SPELLINGS) known.set(key, field);
  return field;
}

const pick = (map: DataMap, keys: string[]): DataMap => Object.fromEntries(keys.map((key) => [key, map[key]]));

/** Unless it `copies`, a value is copied only where it must differ, so what is known of it need not be worked out again. */
class Checker {
  readonly problems: Problem[] = [];
  /** Set by a problem that no schema may overrule. */
  isFinal = false;
  private readonly path: (string | number)[] = [];
  private readonly role: Role;
  private readonly lenient: boolean;
  private readonly copies: boolean;

  constructor(role: Role, copies: boolean, lenient = role !== "result") {
    this.role = role;
    this.lenient = lenient;
    this.copies = copies;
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

  object(type: ObjectType, value: DataMap, closed: boolean): DataMap {
    const { fields } = type;
    const keys = Object.keys(value);
    let conformed: DataMap | undefined = this.copies ? {} : undefined;
    let found = 0;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      const like = index < fields.length && fields[index].name === key ? fields[index] : fieldFor(type, key);
      const isTaken =
        like && like.name !== key && (Object.hasOwn(value, like.name) || Object.hasOwn(conformed ?? value, like.name));
      const field = isTaken ? undefined : like;
      if (!field && closed) {
        this.isFinal = true;
        const names = fields.map(({ name }) => name);
        this.report(
          like
            ? `${like.name} is given twice.`
            : `not a parameter.${didYouMean(key, names) || ` The parameters are: ${names.join(", ") || "none"}.`}`,
          key,
        );
      }
      const item = value[key];
      const isChecked = field && !(field.optional && item === null);
      const checked = isChecked ? this.within(field.name, field.type, item) : item;
      const name = field ? field.name : key;
      if (field) found++;
      if (name !== key || checked !== item) conformed ??= pick(value, keys.slice(0, index));
      if (conformed) setKey(conformed, name, checked);
    }
    conformed ??= value;
    if (found === fields.length) return conformed;
    for (const { name, type, optional } of fields) {
      if (!optional && ownValue(conformed, name) === undefined)
        this.report(`missing, expected ${typeText(type)}`, name);
    }
    return conformed;
  }

  private list(type: Type, items: Data[]): Data[] {
    let conformed = this.copies ? items.slice() : items;
    for (let index = 0; index < items.length; index++) {
      const checked = this.within(index, type, items[index]);
      if (checked === items[index]) continue;
      if (conformed === items) conformed = items.slice();
      conformed[index] = checked;
    }
    return conformed;
  }

  private union(options: Type[], value: Data): Data | undefined {
    if (value === null && options.some(({ kind }) => kind === "nil")) return null;
    let nearest: { option: Type; distance: number } | undefined;
    // An option that fits as it stands is preferred to one that fits by coercion.
    for (const lenient of this.lenient ? [false, true] : [false]) {
      for (const option of options) {
        const trial = new Checker(this.role, this.copies, lenient);
        const conformed = trial.check(option, value);
        const { problems } = trial;
        if (problems.length === 0) return conformed;
        // A wrong tag says that another option was meant.
        const distance =
          problems.length + MAX_PROBLEMS * Number(problems.some(({ message }) => message.includes(":enum")));
        if (problems[0].path.length > 0 && distance < (nearest?.distance ?? Infinity)) nearest = { option, distance };
      }
    }
    const rest = options.filter(({ kind }) => kind !== "nil");
    const meant = rest.length === 1 ? rest[0] : nearest?.option;
    return meant && this.check(meant, value);
  }

  check(type: Type, value: Data): Data {
    let conformed: Data | undefined;
    if (type.kind === "any") conformed = value;
    else if (type.kind === "union") conformed = this.union(type.options, value);
    else if (type.kind === "enum") conformed = type.values.find((allowed) => allowed === value);
    else if (type.kind === "object") conformed = isDataMap(value) ? this.object(type, value, false) : undefined;
    else if (type.kind === "decimal") conformed = asDecimal(type, value, this.role);
    else if (type.kind !== "list") conformed = asScalar(type.kind, value, this.lenient);
    else if (Array.isArray(value)) conformed = this.list(type.of, value);
    if (conformed !== undefined) return conformed;
    // JavaScript would take February 30 as a day in March.
    this.isFinal ||= type.kind === "datetime" && typeof value === "string" && DATETIME.test(value);
    this.isFinal ||= type.kind === "decimal" && value !== null;
    this.report(`expected ${expectation(type, value)}, got ${mention(value)}`);
    return value;
  }
}

/**
 * Checks a value, and gives it with its declared fields spelled as declared. Arguments may have quoted numbers and
 * booleans but no undeclared key; a result may have extra keys but is not coerced.
 */
export function conform(
  type: Type,
  value: Data,
  as: Role,
  copies = false,
): { value: Data; problems: Problem[]; isFinal: boolean } {
  const checker = new Checker(as, copies);
  const isParams = as !== "result" && type.kind === "object" && isDataMap(value);
  return {
    value: isParams ? checker.object(type, value, !type.open) : checker.check(type, value),
    problems: checker.problems,
    isFinal: checker.isFinal,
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
