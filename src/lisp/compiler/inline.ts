// The commonest calls, on the commonest operands, written in place: V8 then keeps type feedback for each call site
// and leaves numbers unboxed. Whenever `when` does not hold, the library function runs as usual.

export interface Shortcut {
  when: string;
  gives: string;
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

export function shortcut(name: string, args: readonly string[], scratch: string): Shortcut | undefined {
  const [a, b] = args;
  if (args.length === 1 && name === "inc") return integer(a, `${a} + 1`, scratch);
  if (args.length === 1 && name === "dec") return integer(a, `${a} - 1`, scratch);
  const position = name === "nth" ? b : args.length === 1 ? POSITIONS.get(name) : undefined;
  if (position !== undefined) {
    return {
      when: `Array.isArray(${a}) && isInt(${position}) && (${scratch} = ${a}[${position}]) !== undefined`,
      gives: scratch,
    };
  }
  if (args.length === 1 && name === "count") return { when: `Array.isArray(${a})`, gives: `${a}.length` };
  if (args.length === 1 && name === "not") return { when: `typeof ${a} === "boolean"`, gives: `!${a}` };
  if (name === "internal/as-map") return { when: `${a}?.constructor === Object`, gives: a };
  const test = args.length === 1 ? NUMBER_TESTS.get(name) : undefined;
  if (test) return { when: `isInt(${a})`, gives: `${a} ${test}` };
  if (args.length !== 2) return undefined;
  if (name === "+" || name === "-") return integer(a, `${a} ${name} ${b}`, scratch, b);
  // Adding zero turns -0 into 0.
  if (name === "*") return integer(a, `${a} * ${b} + 0`, scratch, b);
  if (name === "max" || name === "min")
    return integer(a, `${a} ${name === "max" ? ">" : "<"} ${b} ? ${a} : ${b}`, scratch, b);
  if (name === "mod" || name === "rem")
    return { when: `isInt(${a}) && isInt(${b}) && ${a} >= 0 && ${b} > 0`, gives: `${a} % ${b}` };
  const bothAre = (type: string): string => `(typeof ${a} === "${type}" && typeof ${b} === "${type}")`;
  if (ORDERINGS.has(name)) return { when: bothAre("number"), gives: `${a} ${name} ${b}` };
  if (name === "=") return { when: `(${bothAre("string")} || ${bothAre("number")})`, gives: `${a} === ${b}` };
  return undefined;
}
