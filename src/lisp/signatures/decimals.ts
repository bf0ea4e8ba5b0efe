import { type Data, isDataMap, setKey } from "../../data/data.ts";
import { decimalDigits } from "../../data/digits.ts";
import { conform } from "./conform.ts";
import type { Type } from "./type.ts";

const known = new WeakMap<Type, boolean>();

/** Remembered, since it is asked about every result of every tool. */
export function holdsDecimals(type: Type): boolean {
  if (type.kind === "list") return holdsDecimals(type.of);
  if (type.kind !== "object" && type.kind !== "union") return type.kind === "decimal";
  let holds = known.get(type);
  if (holds === undefined) {
    holds = (type.kind === "union" ? type.options : type.fields.map((field) => field.type)).some(holdsDecimals);
    known.set(type, holds);
  }
  return holds;
}

/** A copy with each value that the type declares as `:decimal` replaced. What does not fit the type is left as it is. */
export function mapDecimals(type: Type, value: Data, replace: (digits: string) => unknown): unknown {
  if (value === null || !holdsDecimals(type)) return value;
  if (type.kind === "decimal") {
    const digits = decimalDigits(value);
    return digits === undefined ? value : replace(digits);
  }
  if (type.kind === "union") {
    const options = type.options.filter(({ kind }) => kind !== "nil");
    const meant = options.find((option) => options.length === 1 || !conform(option, value, "result").problems[0]);
    return meant ? mapDecimals(meant, value, replace) : value;
  }
  if (type.kind === "list" && Array.isArray(value)) return value.map((item) => mapDecimals(type.of, item, replace));
  if (type.kind !== "object" || !isDataMap(value)) return value;
  const copy: Record<string, unknown> = { ...value };
  for (const field of type.fields)
    if (Object.hasOwn(value, field.name)) setKey(copy, field.name, mapDecimals(field.type, value[field.name], replace));
  return copy;
}
