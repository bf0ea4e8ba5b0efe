/** Makes the statement that refuses a call, given an expression for the number of its arguments. */
export type Refusal = (count: string) => string;

/** Until a function is optimised, naming `arguments` makes an object at each call. These catch what is too much instead. */
const SPARE = ["e0", "e1", "e2", "e3"];

export const fits = (params: number, variadic: boolean): string =>
  variadic ? `arguments.length >= ${params - 1}` : `arguments.length === ${params}`;

/** A function up to its first statement, which checks the number of its arguments. No value is undefined. */
export function headOf(params: readonly string[], variadic: boolean, refusal: Refusal | undefined): string {
  if (!refusal) return `function (${params}) {`;
  if (variadic) return `function (${params}) { if (!(${fits(params.length, true)})) ${refusal("arguments.length")}`;
  const all = [...params, ...SPARE];
  const isWrong = [...params.slice(-1).map((last) => `${last} === undefined`), `${SPARE[0]} !== undefined`];
  return `function (${all}) { if (${isWrong.join(" || ")}) ${refusal(`countOf([${all}])`)}`;
}

export function countOf(args: readonly unknown[]): number | string {
  const count = args.indexOf(undefined);
  return count < 0 ? `${args.length} or more` : count;
}
