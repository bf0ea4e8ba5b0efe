import type { Keyword } from "../values/types.ts";

// The commonest calls, on the commonest operands, written in place: V8 then keeps type feedback for each call site
// and leaves numbers unboxed. Whenever `when` does not hold, the library function runs as usual.

export interface Shortcut {
  when: string;
  gives: string;
}

export interface Operand {
  atom: string;
  /** For a float literal with a whole value, which is boxed: an expression for its number. */
  unboxed?: string | undefined;
  /** It is an integer literal. Until V8 optimises a function, even a test of a literal is a call. */
  isInteger?: boolean | undefined;
  /** It is a string literal. */
  isText?: boolean | undefined;
}

const all = (tests: string[]): string => tests.join(" && ") || "true";
const unknown = (operands: readonly Operand[]): string[] =>
  operands.filter(({ unboxed, isInteger }) => !unboxed && !isInteger).map(({ atom }) => atom);
const areNumbers = (...operands: Operand[]): string =>
  all(unknown(operands).map((atom) => `typeof ${atom} === "number"`));
const areIntegers = (...operands: Operand[]): string =>
  all(operands.filter(({ isInteger }) => !isInteger).map(({ atom }) => `isInt(${atom})`));

const POSITIONS = new Map(Object.entries({ first: "0", second: "1" }));
const NUMBER_TESTS = new Map(
  Object.entries({ "zero?": "=== 0", "pos?": "> 0", "neg?": "< 0", "even?": "% 2 === 0", "odd?": "% 2 !== 0" }),
);
const ORDERINGS = new Set(["<", ">", "<=", ">="]);

/** With more than two operands, these are the same as a series of calls with two. */
export const LEFT_FOLDS = new Set(["+", "-", "*", "/", "max", "min"]);

/** Quicker than three tests for a safe integer. If a sum and one of its terms are this small, the other term is safe. */
function sumFits(a: string, b: string, sum: string, result: string): string {
  const areSmall = `(${sum} = ${result}) < 4e15 && ${sum} > -4e15 && ${a} < 4e15 && ${a} > -4e15`;
  return `${areSmall} && (floor(${sum}) !== ${sum} || (floor(${a}) === ${a} && floor(${b}) === ${b}))`;
}

/** Integers must give an integer and floats a fraction: any other result is boxed, exact or a bigint. */
function arithmetic(operator: string, left: Operand, right: Operand, scratch: string): Shortcut {
  // Adding zero turns -0 into 0.
  const result = `${left.unboxed ?? left.atom} ${operator} ${right.unboxed ?? right.atom}${operator === "*" ? " + 0" : ""}`;
  const [isWhole, areWhole] = [`isInt(${scratch} = ${result})`, `(${areIntegers(left, right)})`];
  let fits = `${areWhole} === ${isWhole}`;
  if (left.unboxed || right.unboxed) fits = `!${isWhole}`;
  else if (operator === "/") fits = `!${areWhole} && !${isWhole}`;
  else if (operator !== "*" && !left.isInteger && !right.isInteger)
    fits = sumFits(left.atom, right.atom, scratch, result);
  return { when: `${areNumbers(left, right)} && ${fits}`, gives: scratch };
}

function binary(name: string, left: Operand, right: Operand, scratch: string): Shortcut | undefined {
  const [a, b] = [left.atom, right.atom];
  if (name === "max" || name === "min")
    return { when: areIntegers(left, right), gives: `(${a} ${name === "max" ? ">" : "<"} ${b} ? ${a} : ${b})` };
  if (LEFT_FOLDS.has(name)) return arithmetic(name, left, right, scratch);
  const areNatural = `${areIntegers(left, right)} && ${a} >= 0 && ${b} > 0`;
  if (name === "mod" || name === "rem") return { when: areNatural, gives: `${a} % ${b}` };
  if (name === "quot") return { when: areNatural, gives: `(${a} - ${a} % ${b}) / ${b}` };
  if (ORDERINGS.has(name)) {
    const [x, y] = [left.unboxed ?? a, right.unboxed ?? b];
    return { when: areNumbers(left, right), gives: `${x} ${name} ${y}` };
  }
  if (name !== "=" && name !== "not=") return undefined;
  const areScalars = [left, right]
    .filter(({ isInteger, isText }) => !isInteger && !isText)
    .map(({ atom }) => `(typeof ${atom} !== "object" || ${atom} === null)`);
  // A number and its digits are not equal, but may be a slip. So may two floats that nearly are.
  const areTexts = [left, right].filter(({ isText }) => !isText).map(({ atom }) => `typeof ${atom} === "string"`);
  const isPlain = `(${a} === ${b} || ${a} === null || ${b} === null || (${all(areTexts)}) || (${areIntegers(left, right)}))`;
  return { when: all([...areScalars, isPlain]), gives: `${a} ${name === "=" ? "===" : "!=="} ${b}` };
}

export function shortcut(name: string, args: readonly Operand[], scratch: string): Shortcut | undefined {
  const [a, b] = args.map(({ atom }) => atom);
  if (args.length === 1 && (name === "inc" || name === "dec"))
    return { when: `isInt(${a}) && ${a} < 9e15 && ${a} > -9e15`, gives: `${a} ${name === "inc" ? "+" : "-"} 1` };
  const position = name === "nth" ? b : args.length === 1 ? POSITIONS.get(name) : undefined;
  if (position !== undefined) {
    return {
      when: `Array.isArray(${a}) && ${name === "nth" ? areIntegers(args[1]) : true} && (${scratch} = ${a}[${position}]) !== undefined`,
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

/** Where a value may be pending, looking at it halts the program. */
export const truthOf = (test: string, mayBePending: boolean): string =>
  `${test} !== false && ${test} !== null${mayBePending ? ` && (typeof ${test} !== "object" || truthy(${test}))` : ""}`;

/** Reads a key of a record, and leaves anything else to `slow`. `name` is the atom that holds the key's name. */
export function fieldOf(key: Keyword, name: string, coll: string, slow: string): string {
  if (key.name in Object.prototype) return slow;
  // A key that is absent may be spelled another way, or be a slip.
  return `((${coll}?.constructor === Object ? ${coll}[${name}] : null) ?? ${slow})`;
}
