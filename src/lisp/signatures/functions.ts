import { type Data, isDataMap } from "../../data/data.ts";
import { foldedName } from "../../data/folded-name.ts";
import type { Type } from "./type.ts";

/** The one key of the map that stands for a function in a request, with the function's source as its value. */
export const FUNCTION_KEY = "$fn";

export function takesFunctions(type: Type): boolean {
  if (type.kind === "list") return takesFunctions(type.of);
  if (type.kind === "object") return type.fields.some((field) => takesFunctions(field.type));
  return type.kind === "union" ? type.options.some(takesFunctions) : type.kind === "fn";
}

export function holdsFunction(value: Data): boolean {
  if (typeof value !== "object" || value === null) return false;
  return FUNCTION_KEY in value || Object.values(value).some(holdsFunction);
}

/** A copy with each value that the type declares as `:fn` replaced. Data anywhere else is never taken for code. */
export function mapFunctions(type: Type, value: Data, replace: (written: Data) => unknown): unknown {
  if (value === null || !takesFunctions(type)) return value;
  if (type.kind === "fn") return replace(value);
  if (type.kind === "union") {
    const options = type.options.filter(({ kind }) => kind !== "nil");
    return options.length === 1 ? mapFunctions(options[0], value, replace) : value;
  }
  if (type.kind === "list" && Array.isArray(value)) return value.map((item) => mapFunctions(type.of, item, replace));
  if (type.kind !== "object" || !isDataMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      const field = type.fields.find(({ name }) => foldedName(name) === foldedName(key));
      return [key, field ? mapFunctions(field.type, item, replace) : item];
    }),
  );
}
