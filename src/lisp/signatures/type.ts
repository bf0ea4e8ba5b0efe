import type { Data } from "../../data/data.ts";

export const SCALARS = [
  "any",
  "string",
  "int",
  "float",
  "decimal",
  "bool",
  "keyword",
  "datetime",
  "map",
  "fn",
  "nil",
] as const;

export type Type =
  | { kind: Exclude<(typeof SCALARS)[number], "decimal"> }
  | DecimalType
  | { kind: "list"; of: Type }
  | ObjectType
  | { kind: "enum"; values: Data[] }
  | { kind: "union"; options: Type[] };

export interface DecimalType {
  kind: "decimal";
  /** How a service's own schema wants it: as a JSON number, or as a string with at least this many places. */
  sentAs?: "number" | { places: number };
}

export interface ObjectType {
  kind: "object";
  fields: Field[];
  /** Set when keys besides the fields are declared to be welcome. */
  open?: boolean;
}

export interface Field {
  name: string;
  type: Type;
  /** It may be absent or nil. */
  optional: boolean;
  doc?: string;
  secret?: boolean;
}

export const ANY: Type = { kind: "any" };
/** The parameters of something that declares none: any map. */
export const ANY_PARAMS: ObjectType = { kind: "object", fields: [], open: true };

const fieldText = ({ name, type, optional }: Field): string => `${name} ${typeText(type)}${optional ? "?" : ""}`;

export function typeText(type: Type): string {
  if (type.kind === "list") return `[${typeText(type.of)}]`;
  if (type.kind === "object")
    return type.open && type.fields.length === 0 ? ":map" : `{${type.fields.map(fieldText).join(", ")}}`;
  if (type.kind === "union") return type.options.map(typeText).join("|");
  if (type.kind !== "enum") return `:${type.kind}`;
  return `:enum[${type.values.map((value) => (typeof value === "string" ? JSON.stringify(value) : value)).join(" ")}]`;
}

export function signatureText(params: ObjectType, returns: Type): string {
  const listed = [...params.fields.map(fieldText), ...(params.open ? ["…"] : [])];
  return `(${listed.join(", ")}) -> ${typeText(returns)}`;
}

/** The names of the fields marked secret, at any depth. */
export function secretsOf(type: Type): string[] {
  if (type.kind === "list") return secretsOf(type.of);
  if (type.kind === "union") return type.options.flatMap(secretsOf);
  if (type.kind !== "object") return [];
  return type.fields.flatMap((field) => (field.secret ? [field.name] : secretsOf(field.type)));
}
