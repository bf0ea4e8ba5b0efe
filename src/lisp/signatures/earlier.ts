import type { Field, ObjectType, Type } from "./type.ts";

/** At any depth, in the order written. */
export function optionalFields(type: Type): Field[] {
  if (type.kind === "list") return optionalFields(type.of);
  if (type.kind === "union") return type.options.flatMap(optionalFields);
  if (type.kind !== "object") return [];
  return type.fields.flatMap((field) => [...(field.optional ? [field] : []), ...optionalFields(field.type)]);
}

function without(type: Type, dropped: readonly Field[]): Type {
  if (type.kind === "list") return { ...type, of: without(type.of, dropped) };
  if (type.kind === "union") return { ...type, options: type.options.map((option) => without(option, dropped)) };
  if (type.kind !== "object") return type;
  const kept = type.fields.filter((field) => !dropped.includes(field));
  return { ...type, fields: kept.map((field) => ({ ...field, type: without(field.type, dropped) })) };
}

function* choices(fields: readonly Field[], count: number): Generator<Field[]> {
  if (count === 0) return yield [];
  for (let last = fields.length - 1; last >= count - 1; last--)
    for (const others of choices(fields.slice(0, last), count - 1)) yield [...others, fields[last]];
}

/**
 * These parameters, and all that they could have grown from by gaining these optional fields, the likeliest first: those
 * that gained any number at their end, and then those that gained one anywhere, or two, and so on.
 */
export function* earlierParams(params: ObjectType, optional: readonly Field[]): Generator<ObjectType> {
  for (let kept = optional.length; kept >= 0; kept--) yield without(params, optional.slice(kept)) as ObjectType;
  for (let count = 1; count < optional.length; count++)
    for (const dropped of choices(optional, count)) yield without(params, dropped) as ObjectType;
}
