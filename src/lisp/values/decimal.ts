import { createRequire } from "node:module";
import type * as Library from "bigdecimal.js";
import type { BigDecimal, MathContext } from "bigdecimal.js";
import { type Data, narrowInteger } from "../../data/data.ts";
import { isNoisy } from "../../data/digits.ts";
import { raise } from "../errors.ts";
import { allocate, machine } from "../machine.ts";
import { mapDecimals } from "../signatures/decimals.ts";
import type { Type } from "../signatures/type.ts";
import { Opaque, type Value } from "./types.ts";

let library: typeof Library | undefined;

export function decimals(): typeof Library {
  library ??= createRequire(import.meta.url)("bigdecimal.js") as typeof Library;
  return library;
}

/** The library strips zeros one at a time and cannot be interrupted, so its operands are kept short. */
const MAX_DIGITS = 20_000;

export function allocateDigits(digits: number): void {
  allocate(Math.abs(digits) > MAX_DIGITS ? Infinity : Math.abs(digits) * 64 + 512);
}

/** The math context of the enclosing `with-precision`. */
export const precision: { context: MathContext | undefined } = { context: undefined };

/** Runs a call into the library, whose complaints (Java's, word for word) become exceptions of the program. */
export function exactly<T>(compute: () => T, className = "ArithmeticException"): T {
  try {
    return compute();
  } catch (error) {
    if (!(error instanceof Error) || error.message.includes("call stack")) throw error;
    const rounds = /Non-terminating|Rounding necessary/.test(error.message);
    const hint = rounds
      ? "Say how to round: (.divide a b 2 RoundingMode/HALF_UP) or (with-precision 10 …)."
      : undefined;
    return raise(className, error.message, hint);
  }
}

/** Java's BigDecimal: `1.50M` keeps its two places. */
export class Decimal extends Opaque {
  readonly typeName = "BigDecimal";
  readonly big: BigDecimal;

  constructor(big: BigDecimal) {
    super();
    allocateDigits(big.precision() + Math.abs(big.scale()));
    this.big = big;
  }

  static parse(text: string): Decimal {
    allocateDigits(text.length);
    if (!/^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/.test(text)) {
      raise("NumberFormatException", `${JSON.stringify(text.slice(0, 40))} is not a decimal number.`);
    }
    return new Decimal(exactly(() => decimals().Big(text), "NumberFormatException"));
  }

  toText(): string {
    return this.big.toString();
  }

  override toSource(): string {
    return `${this.toText()}M`;
  }

  /** A number if a float is sure to hold its digits, and otherwise the digits as text, so that none is lost. */
  override toData(): Data {
    const whole = this.big.toBigInt();
    if (this.big.compareTo(whole) === 0) return narrowInteger(whole);
    const nearest = this.big.numberValue();
    const isHeld = Number.isFinite(nearest) && this.big.compareTo(String(nearest)) === 0;
    return isHeld && (machine.running.edition < 2 || !isNoisy(nearest)) ? nearest : this.big.toPlainString();
  }

  override identity(): string {
    return this.big.stripTrailingZeros().toString();
  }
}

/** Data as a program is given it, with an exact decimal wherever the type declares one. */
export const withDecimals = (type: Type | undefined, data: Data): Value =>
  type && machine.running.edition > 1 ? (mapDecimals(type, data, Decimal.parse) as Value) : data;
