import { toSource } from "./print.ts";
import { Opaque, type Value } from "./types.ts";

/** Ends a reduction early. */
export class Reduced extends Opaque {
  readonly typeName = "reduced";
  readonly value: Value;

  constructor(value: Value) {
    super();
    this.value = value;
  }

  toText(): string {
    return toSource(this.value);
  }
}

export const unreduced = (value: Value): Value => (value instanceof Reduced ? value.value : value);
