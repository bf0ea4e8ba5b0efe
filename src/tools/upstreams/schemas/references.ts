import { atPointer } from "../../../data/pointer.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";

const MOST_HOPS = 20;

export const isSchema = (node: unknown): node is JsonSchema =>
  typeof node === "object" && node !== null && !Array.isArray(node);

/** What a `$ref` names in its document, if anything. */
export const pointedAt = (document: object, ref: string): unknown =>
  ref === "#" ? document : ref.startsWith("#/") ? atPointer(document, decodeURIComponent(ref)) : undefined;

/** Follows `$ref` until it reaches the thing itself. */
export function followed<T>(document: object, node: T, hops = 0): T {
  const ref = (node as { $ref?: unknown } | undefined)?.$ref;
  if (typeof ref !== "string") return node;
  const found = hops < MOST_HOPS ? pointedAt(document, ref) : undefined;
  if (found === undefined) throw new Error(`The description refers to ${ref}, which is not in it.`);
  return followed(document, found as T, hops + 1);
}
