import { serializeArrayParam, serializeObjectParam, serializePrimitiveParam } from "openapi-fetch";
import qs from "qs";
import { type Data, isDataMap } from "../../../data/data.ts";
import { toJson } from "../../../data/json.ts";
import type { Shape } from "./shape.ts";

// OpenAPI's styles are openapi-fetch's to write, and nested brackets are qs's. Both drop or blur what a style cannot
// carry, so that is refused here first.

export interface Styled {
  name: string;
  style?: string | undefined;
  explode?: boolean | undefined;
}

const DELIMITERS: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|" };

export const textOf = (value: Data): string =>
  value === null ? "" : typeof value === "object" ? toJson(value) : String(value);

const isNested = (value: Data): boolean => typeof value === "object" && value !== null;

/** A form has no way to write an empty list, but a service may take `""` for one, and says so in its schema. */
export function emptied(name: string, value: Data, shape: Shape): Data {
  if (!isNested(value) || Object.keys(value as object).length > 0) return value;
  if (Array.isArray(value) && shape.listsEmptyText) return "";
  throw new Error(`${name} is empty, and this request has no way to say so. Leave it out, or give it an item.`);
}

function bracketable(name: string, given: Data, shape: Shape): unknown {
  const value = emptied(name, given, shape);
  if (Array.isArray(value)) return value.map((item, index) => bracketable(`${name}[${index}]`, item, shape.items));
  if (!isDataMap(value)) return textOf(value);
  const entries = Object.entries(value).map(([key, item]) => {
    if (/^$|[[\]]/.test(key)) throw new Error(`${name} cannot have the key ${JSON.stringify(key)} in this request.`);
    return [key, bracketable(`${name}[${key}]`, item, shape.field(key))];
  });
  return Object.fromEntries(entries);
}

function flat(name: string, value: Data, delimiter: string | undefined): string {
  if (isNested(value)) throw new Error(`${name} has a list or a map within it, which its style cannot carry.`);
  const text = textOf(value);
  if (delimiter && text.includes(delimiter))
    throw new Error(`An item of ${name} holds "${delimiter}", which separates its items.`);
  return text;
}

/** A value in a style other than `deepObject`, percent-encoded. */
function serialised(name: string, value: Data, style: string, explode: boolean, delimiter?: string): string {
  const [key, options] = [encodeURIComponent(name), { style, explode } as never];
  if (isDataMap(value)) {
    const entries = Object.entries(value).map(([own, item]) => [encodeURIComponent(own), flat(name, item, delimiter)]);
    if (!explode && DELIMITERS[style]) return serializeArrayParam(key, Object.entries(value).flat(), options);
    return serializeObjectParam(key, Object.fromEntries(entries), options);
  }
  const items = Array.isArray(value) ? value.map((item) => flat(name, item, delimiter)) : [textOf(value)];
  return serializeArrayParam(key, items, options);
}

/** A field of a query or a form, as `name=value` pairs joined by `&`. */
export function formText(
  { name, style = "form", explode = style === "form" }: Styled,
  value: Data,
  shape: Shape,
): string {
  if (style === "deepObject") return qs.stringify({ [name]: bracketable(name, value, shape) });
  if (style !== "form" && !DELIMITERS[style]) throw new Error(`${name} has the style ${style}, which is not known.`);
  if (!isNested(value)) return serializePrimitiveParam(encodeURIComponent(name), textOf(value));
  return serialised(
    name,
    explode ? emptied(name, value, shape) : value,
    style,
    explode,
    explode ? "" : DELIMITERS[style],
  );
}

export const pathText = ({ name, style = "simple", explode = false }: Styled, value: Data): string =>
  serialised(name, value, style, explode);

/** A header is not percent-encoded, so nothing sets a comma in an item apart from one between items. */
export const headerText = ({ name, explode = false }: Styled, value: Data): string =>
  decodeURIComponent(serialised(name, value, "simple", explode, ","));
