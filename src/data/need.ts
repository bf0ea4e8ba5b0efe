import { type Allowance, plainly } from "./convert.ts";

/** A lookup of `:order-id` may find `order_id`, so the two are needed together. */
export const eitherSpelling = (name: string): string => name.replaceAll("-", "_");

/** What a program can learn about the values at one place in its inputs, besides their types and any scalar's value. */
export class Need {
  static readonly all = Object.assign(new Need(), { whole: true });
  static readonly nothing = new Need();
  /** Everything, at any depth. */
  whole = false;
  private items: Need | undefined = undefined;
  private readonly fields = new Map<string, Need>();

  /** Notes that the program goes through the items, and gives what it needs of each. */
  item(): Need {
    this.items ??= new Need();
    return this.items;
  }

  /** Notes that the program reads a key, and gives what it needs of the value. */
  field(name: string): Need {
    const key = eitherSpelling(name);
    const need = this.fields.get(key) ?? new Need();
    this.fields.set(key, need);
    return need;
  }

  /** Of an array's items. */
  get ofItems(): Need {
    return this.whole ? Need.all : (this.items ?? Need.nothing);
  }

  /** Of a record's field, or undefined if it can be left out. Going through a record shows all of it. */
  under(key: string): Need | undefined {
    return this.whole || this.items ? Need.all : this.fields.get(eitherSpelling(key));
  }
}

/** More than packing charges for a scalar or an item, apart from its text. */
const OVERHEAD_BYTES = 16;

/** What is left out must still be data, and is charged no less than if it had been packed. */
export function leaveOut(host: unknown, allowance: Allowance, depth: number): null {
  const value = plainly(host);
  allowance.charge(OVERHEAD_BYTES + (typeof value === "string" ? value.length : 0), depth);
  if (typeof value !== "object" || value === null) return null;
  if (Array.isArray(value)) return leaveOutItems(value, allowance, depth + 1);
  for (const key in value) {
    allowance.charge(OVERHEAD_BYTES + key.length, depth);
    leaveOut((value as Record<string, unknown>)[key], allowance, depth + 1);
  }
  return null;
}

function leaveOutItems(items: readonly unknown[], allowance: Allowance, depth: number): null {
  allowance.charge(OVERHEAD_BYTES * items.length, depth);
  let characters = 0;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item === "string") characters += item.length;
    else if (typeof item !== "number" && typeof item !== "boolean") leaveOut(item, allowance, depth);
  }
  allowance.charge(characters, depth);
  return null;
}
