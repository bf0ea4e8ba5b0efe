import { Shape } from "../../data/shapes.ts";
import { spend } from "../machine.ts";
import { hasTwin, noteTwinUpdate } from "./spelling.ts";
import type { Keyword, LispRecord, Value } from "./types.ts";

/** A record with more keys is taken for a dictionary: it is not copied at each change, but made persistent once. */
export const WIDEST = 250;

/** A small record being put together, so that any number of changes costs one copy. */
export class Draft {
  shape = Shape.empty;
  readonly values: Value[] = [];

  /** Undefined for a record too large to be copied at each change. */
  static of(record: LispRecord, without?: readonly (string | undefined)[]): Draft | undefined {
    const draft = new Draft();
    const { values } = draft;
    let { shape } = draft;
    for (const name in record) {
      if (without?.includes(name)) continue;
      if (values.push(record[name]) > WIDEST) return undefined;
      shape = shape.with(name);
    }
    draft.shape = shape;
    spend(values.length >> 3);
    return draft;
  }

  get size(): number {
    return this.values.length;
  }

  private placeOf(name: string): number {
    const { keys } = this.shape;
    for (let place = 0; place < keys.length; place++) if (keys[place] === name) return place;
    return -1;
  }

  has(name: string): boolean {
    return this.placeOf(name) >= 0;
  }

  set(name: string, value: Value): this {
    return this.put(this.placeOf(name), name, value);
  }

  /** As `set`, but `:order-id` is `order_id` where only that is among the first `among` keys. */
  setSpelled(key: Keyword, value: Value, among = Infinity): this {
    const place = this.placeOf(key.name);
    const twin = place < 0 && hasTwin(key) ? this.placeOf(key.underscored.name) : -1;
    if (twin >= 0 && twin < among) noteTwinUpdate(key, value);
    return this.put(twin >= 0 && twin < among ? twin : place, key.name, value);
  }

  private put(place: number, name: string, value: Value): this {
    if (place >= 0) this.values[place] = value;
    else {
      this.values.push(value);
      this.shape = this.shape.with(name);
    }
    return this;
  }

  finish(): LispRecord {
    return this.shape.make(this.values);
  }
}
