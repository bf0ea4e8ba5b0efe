declare const result: unique symbol;

/**
 * The id of a mission or a plan. It is a plain string, and any string will do for one, but the compiler remembers the
 * type of the mission's result by it, so that `wait` and `plans.apply` can give that type back.
 */
export type Id<Result> = string & { readonly [result]?: Result };
