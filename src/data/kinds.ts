import { MAX_COLUMNS } from "./columns.ts";
import { KeyTree } from "./key-tree.ts";

// Real lists are mixed: a field is optional, a number is sometimes null, events come in several shapes. Sorted into
// kinds, each part can travel as a column or a table.

const MAX_KINDS = 0xffff;

/** It knows its place among the groups, once an item has it. */
type Kind = KeyTree<number>;

/** Undefined for a record too wide to be a row. */
function shapeOf(record: Record<string, unknown>, root: Kind): Kind | undefined {
  let kind = root;
  let width = 0;
  for (const key in record) {
    if (++width > MAX_COLUMNS) return undefined;
    if (record[key] !== undefined) kind = kind.after(key);
  }
  return kind;
}

/** The items of each kind, and each item's kind. Undefined if there is one kind, or too many to gain by. */
export function toKinds(items: readonly unknown[]): { groups: unknown[][]; codes: Uint16Array } | undefined {
  const [shapes, types] = [new KeyTree<number>(), new KeyTree<number>()];
  const most = Math.min(MAX_KINDS, items.length / 4);
  const groups: unknown[][] = [];
  const codes = new Uint16Array(items.length);
  for (let index = 0; index < items.length; index++) {
    const item = items[index] as Record<string, unknown> | null | undefined;
    const kind =
      item?.constructor === Object ? shapeOf(item, shapes) : types.after(Array.isArray(item) ? "array" : typeof item);
    if (!kind || groups.length > most) return undefined;
    kind.known ??= groups.push([]) - 1;
    groups[kind.known].push(item);
    codes[index] = kind.known;
  }
  return groups.length > 1 ? { groups, codes } : undefined;
}

export function fromKinds(groups: readonly unknown[][], codes: Uint16Array): unknown[] {
  const taken = new Uint32Array(groups.length);
  const items = new Array<unknown>(codes.length);
  for (let index = 0; index < codes.length; index++) items[index] = groups[codes[index]][taken[codes[index]]++];
  return items;
}
