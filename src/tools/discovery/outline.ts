import { shortened } from "../../data/shorten.ts";
import type { Signature } from "../../lisp/signatures/contract.ts";
import {
  ANY_PARAMS,
  type Field,
  type ObjectType,
  signatureText,
  type Type,
  typeText,
} from "../../lisp/signatures/type.ts";

/** A signature with more fields than this is too long to read on one line. */
const MOST_FIELDS = 100;
const MOST_DOC_CHARACTERS = 160;
const MOST_TYPE_CHARACTERS = 300;
const MOST_RESULT_CHARACTERS = 3000;

/** The fields of a type itself, of its items or of its choices, by path. */
function fieldsIn(type: Type, path: string): [path: string, field: Field][] {
  if (type.kind === "list") return fieldsIn(type.of, `${path}[]`);
  if (type.kind === "union") return type.options.flatMap((option) => fieldsIn(option, path));
  return type.kind === "object" ? type.fields.map((field) => [path ? `${path}.${field.name}` : field.name, field]) : [];
}

export const fieldDocs = (type: Type, path: string): [string, string][] =>
  fieldsIn(type, path).flatMap(([inner, { doc, type }]) => [
    ...(doc ? [[inner, doc] as [string, string]] : []),
    ...fieldDocs(type, inner),
  ]);

/** The fields at any depth, the shallowest first. */
function* everyField(...types: Type[]): Generator<[path: string, field: Field]> {
  const found = types.flatMap((type) => fieldsIn(type, ""));
  for (const [path, field] of found) {
    yield [path, field];
    found.push(...fieldsIn(field.type, path));
  }
}

export function isVast({ input, output }: Signature): boolean {
  let count = 0;
  for (const _ of everyField(input.type, output.type)) if (++count > MOST_FIELDS) return true;
  return false;
}

/** The type with every map below `depth` shown as `:map`. */
function cut(type: Type, depth: number): Type {
  if (type.kind === "list") return { ...type, of: cut(type.of, depth) };
  if (type.kind === "union") {
    const options = type.options.map((option) => cut(option, depth));
    return { ...type, options: [...new Map(options.map((option) => [typeText(option), option])).values()] };
  }
  if (type.kind !== "object") return type;
  if (depth === 0) return ANY_PARAMS;
  return { ...type, fields: type.fields.map((field) => ({ ...field, type: cut(field.type, depth - 1) })) };
}

function argumentLine([path, { type, optional, doc = "" }]: [string, Field]): string {
  const said = shortened(doc.replace(/\s+/g, " ").trim(), path.split(".").length > 2 ? MOST_DOC_CHARACTERS : Infinity);
  return `  ${path} ${shortened(typeText(cut(type, 0)), MOST_TYPE_CHARACTERS)}${optional ? "?" : ""}${said && `: ${said}`}`;
}

function resultText(type: Type): string {
  const texts = [3, 2, 1].map((depth) => typeText(cut(type, depth)));
  return texts.find(({ length }) => length <= MOST_RESULT_CHARACTERS) ?? shortened(texts[2], MOST_RESULT_CHARACTERS);
}

/** How a vast signature is shown. */
export interface Outline {
  /** Its outer levels. */
  signature: string;
  /** Every argument, the outer ones first, and then the outer levels of the result. */
  lines(): string[];
}

export const outlineOf = ({ input, output }: Signature): Outline => ({
  signature: signatureText(cut(input.type, 2) as ObjectType, cut(output.type, 1)),
  lines: () => [
    "Arguments:",
    ...new Set([...everyField(input.type)].map(argumentLine)),
    `Result: ${resultText(output.type)}`,
  ],
});
