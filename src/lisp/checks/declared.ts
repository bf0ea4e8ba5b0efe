import type { Declared } from "../protocol.ts";
import type { Type } from "../signatures/type.ts";

const known = new WeakMap<Type, Declared | undefined>();

function wordsOf(type: Type): string[] | undefined {
  if (type.kind === "nil") return [];
  if (type.kind === "enum") return type.values.filter((value) => typeof value === "string");
  if (type.kind !== "union") return undefined;
  const options = type.options.map(wordsOf);
  return options.every((words) => words !== undefined) ? options.flat() : undefined;
}

/** What a type says that its values cannot show, or undefined if that is nothing. */
export function declaredBy(type: Type): Declared | undefined {
  if (known.has(type)) return known.get(type);
  const optional = new Set<string>();
  const words = new Map<string, string[] | undefined>();
  const visit = (part: Type, mayBeAbsent: boolean): void => {
    if (part.kind === "list") visit(part.of, false);
    if (part.kind === "union") {
      const isChoice = part.options.filter(({ kind }) => kind !== "nil").length > 1;
      for (const option of part.options) visit(option, isChoice);
    }
    if (part.kind !== "object") return;
    for (const field of part.fields) {
      if (field.optional || mayBeAbsent) optional.add(field.name);
      const [own, others] = [wordsOf(field.type), words.has(field.name) ? words.get(field.name) : []];
      words.set(field.name, own && others && [...new Set([...others, ...own])]);
      visit(field.type, false);
    }
  };
  visit(type, false);
  const enums = [...words].filter((entry): entry is [string, string[]] => Boolean(entry[1]?.length));
  known.set(type, optional.size + enums.length > 0 ? { optional: [...optional], enums } : undefined);
  return known.get(type);
}
