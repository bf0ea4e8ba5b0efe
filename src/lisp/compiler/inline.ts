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
  if (args.length !== 2) return undefined;
  if (name === "+" || name === "-") return integer(a, `${a} ${name} ${b}`, scratch, b);
  // Adding zero turns -0 into 0.
  if (name === "*") return integer(a, `${a} * ${b} + 0`, scratch, b);
  const bothAre = (type: string): string => `(typeof ${a} === "${type}" && typeof ${b} === "${type}")`;
  if (ORDERINGS.has(name)) return { when: bothAre("number"), gives: `${a} ${name} ${b}` };
  if (name === "=") return { when: `(${bothAre("string")} || ${bothAre("number")})`, gives: `${a} === ${b}` };
  return undefined;
}
