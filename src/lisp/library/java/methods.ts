import { type Builtin, define } from "../../builtin.ts";
import { mention, raise, wrongArity, wrongType } from "../../errors.ts";
import type { Value } from "../../values/types.ts";

/** The number of arguments after the receiver, or the least and the most, and what the method does with them. */
export type Method<T> = readonly [arity: number | readonly [number, number], run: (self: T, ...args: Value[]) => Value];

/** The methods of one of the language's own types. Nothing outside these tables can be called. */
export interface MethodTable {
  label: string;
  accepts(value: Value): boolean;
  methods: Record<string, Method<never>>;
}

export const methodsOf = <T extends Value>(
  label: string,
  accepts: (value: Value) => boolean,
  methods: Record<string, Method<T>>,
): MethodTable => ({ label, accepts, methods });

/** One function for each method name. It runs the method of the first table that accepts the receiver. */
export function dispatchers(tables: readonly MethodTable[]): Builtin[] {
  const names = new Set(tables.flatMap(({ methods }) => Object.keys(methods)));
  return [...names].map((name) => {
    const owners = tables.filter(({ methods }) => Object.hasOwn(methods, name));
    const methods = owners.map(
      ({
        methods: {
          [name]: [arity, run],
        },
      }) => (typeof arity === "number" ? { least: arity, most: arity, run } : { least: arity[0], most: arity[1], run }),
    );
    const labels = owners.map(({ label }) => label).join(" or ");
    return define(`.${name}`, "[x & args]", `Java's method, on ${labels}.`, (self: Value, ...args: Value[]) => {
      let position = 0;
      while (position < owners.length && !owners[position].accepts(self)) position++;
      const owner = owners[position];
      if (self === null) return wrongType(`${labels} for .${name}`, self);
      if (!owner) return raise("IllegalArgumentException", `.${name} works on ${labels}, not on ${mention(self)}.`);
      const { least, most, run } = methods[position];
      if (args.length >= least && args.length <= most) return run(self as never, ...args);
      return wrongArity(
        `.${name}`,
        args.length + 1,
        `${owner.label} and ${least === most ? least : `${least} to ${most}`} more`,
      );
    });
  });
}
