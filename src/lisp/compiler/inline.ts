import type { Keyword } from "../values/types.ts";

// The commonest calls, on the commonest operands, written in place: V8 then keeps type feedback for each call site
// and leaves numbers unboxed. Whenever `when` does not hold, the library function runs as usual.

export interface Shortcut {
  when: string;
  gives: string;
}

/** An operand's name. A float literal with a whole value, which is boxed, also has an expression for its number. */
export interface Operand {
  atom: string;
  unboxed?: string | undefined;
}

const integer = (atom: string, expression: string, scratch: string, other?: string): Shortcut => ({
  when: `isInt(${atom}) && ${other ? `isInt(${other}) && ` : ""}isInt(${scratch} = ${expression})`,
  gives: scratch,
});

const POSITIONS = new Map(Object.entries({ first: "0", second: "1" }));
const NUMBER_TESTS = new Map(
  Object.entries({ "zero?": "=== 0", "pos?": "> 0", "neg?": "< 0", "even?": "% 2 === 0", "odd?": "% 2 !== 0" }),
);
const ORDERINGS = new Set(["<", ">", "<=", ">="]);

/** With more than two operands, these are the same as a series of calls with two. */
export const LEFT_FOLDS = new Set(["+", "-", "*", "/", "max", "min"]);

/** Integers must give an integer and floats a fraction: any other result is boxed, exact or a bigint. */
function arithmetic(operator: string, left: Operand, right: Operand, scratch: string): Shortcut {
  const [a, b] = [left.unboxed ?? left.atom, right.unboxed ?? right.atom];
  const areNumbers = `typeof ${a} === "number" && typeof ${b} === "number"`;
  // Adding zero turns -0 into 0.
  const isWhole = `isInt(${scratch} = ${a} ${operator} ${b}${operator === "*" ? " + 0" : ""})`;
  if (left.unboxed || right.unboxed) return { when: `${areNumbers} && !${isWhole}`, gives: scratch };
  const areWhole = `(isInt(${a}) && isInt(${b}))`;
  const fits = operator === "/" ? `!${areWhole} && !${isWhole}` : `${areWhole} === ${isWhole}`;
  return { when: `${areNumbers} && ${fits}`, gives: scratch };
}

function binary(name: string, left: Operand, right: Operand, scratch: string): Shortcut | undefined {
  const [a, b] = [left.atom, right.atom];
  if (name === "max" || name === "min")
    return integer(a, `${a} ${name === "max" ? ">" : "<"} ${b} ? ${a} : ${b}`, scratch, b);
  if (LEFT_FOLDS.has(name)) return arithmetic(name, left, right, scratch);
  const areNatural = `isInt(${a}) && isInt(${b}) && ${a} >= 0 && ${b} > 0`;
  if (name === "mod" || name === "rem") return { when: areNatural, gives: `${a} % ${b}` };
  if (name === "quot") return { when: areNatural, gives: `(${a} - ${a} % ${b}) / ${b}` };
  if (ORDERINGS.has(name)) {
    const [x, y] = [left.unboxed ?? a, right.unboxed ?? b];
    return { when: `typeof ${x} === "number" && typeof ${y} === "number"`, gives: `${x} ${name} ${y}` };
  }
  if (name !== "=" && name !== "not=") return undefined;
  const isScalar = (atom: string): string => `(typeof ${atom} !== "object" || ${atom} === null)`;
  return { when: `${isScalar(a)} && ${isScalar(b)}`, gives: `${a} ${name === "=" ? "===" : "!=="} ${b}` };
}

export function shortcut(name: string, args: readonly Operand[], scratch: string): Shortcut | undefined {
  const [a, b] = args.map(({ atom }) => atom);
  if (args.length === 1 && name === "inc") return integer(a, `${a} + 1`, scratch);
  if (args.length === 1 && name === "dec") return integer(a, `${a} - 1`, scratch);
  const position = name === "nth" ? b : args.length === 1 ? POSITIONS.get(name) : undefined;
  if (position !== undefined) {
    return {
      when: `Array.isArray(${a}) && isInt(${position}) && (${scratch} = ${a}[${position}]) !== undefined`,
      gives: scratch,
    };
  }
  if (args.length === 1 && name === "count")
    return { when: `(Array.isArray(${a}) || typeof ${a} === "string")`, gives: `${a}.length` };
  if (args.length === 1 && name === "not") return { when: `typeof ${a} === "boolean"`, gives: `!${a}` };
  if (name === "internal/as-map") return { when: `${a}?.constructor === Object`, gives: a };
  const test = args.length === 1 ? NUMBER_TESTS.get(name) : undefined;
  if (test) return { when: `isInt(${a})`, gives: `${a} ${test}` };
  return args.length === 2 ? binary(name, args[0], args[1], scratch) : undefined;
}

/** Reads a key of a record, and leaves anything else to `slow`. `name` is the atom that holds the key's name. */
export function fieldOf(key: Keyword, name: string, coll: string, slow: string): string {
  if (key.name in Object.prototype) return slow;
  const [isRecord, read] = [`${coll}?.constructor === Object`, `${coll}[${name}]`];
  // A key with a hyphen may be spelled another way in the record.
  return key.underscored === key
    ? `(${isRecord} ? ${read} ?? null : ${slow})`
    : `((${isRecord} ? ${read} : null) ?? ${slow})`;
}
