/**
 * What an app declares once, for all of its tools and runs. Each of the three is optional.
 *
 *     declare module "onceover" {
 *       interface Register {
 *         context: { user: string };
 *         credentials: { token: string };
 *         integer: number | bigint;
 *       }
 *     }
 */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be added to
export interface Register {}

export type Registered<Name extends string, Otherwise> = Register extends Record<Name, infer Type> ? Type : Otherwise;

// biome-ignore lint/suspicious/noExplicitAny: what nothing declares is used without a cast, as JSON.parse's result is
export type Untyped = any;
