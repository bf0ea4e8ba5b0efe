import type { Data } from "../data/data.ts";
import type { AsData } from "../lisp/signatures/schema.ts";
import type { Agent } from "../tools/agent.ts";
import type { LLM_QUERY, WAIT } from "../tools/grants.ts";
import type { Untyped } from "../tools/register.ts";

/** What an agent is run with, as in `InputOf<typeof clerk>`. */
export type InputOf<Of> = Of extends Agent<infer Args> ? Args : never;

/** What an agent gives, as in `ResultOf<typeof clerk>`. */
export type ResultOf<Of> = Of extends Agent<Untyped, infer Result> ? AsData<Result> : Data;

/** An agent that is given by its name or as itself. */
export type Chosen<Agents, Which> = Which extends keyof Agents ? Agents[Which] : Which;

/** The input may be left out only if the agent requires none of it. */
export type InputAnd<Of, Options> =
  Record<never, never> extends InputOf<Of>
    ? [input?: InputOf<Of>, options?: Options]
    : [input: InputOf<Of>, options?: Options];

type Replaced<Text, From extends string, To extends string> = Text extends `${infer Head}${From}${infer Tail}`
  ? `${Head}${To}${Replaced<Tail, From, To>}`
  : Text & string;

type Folded<Name> = Replaced<Replaced<Name, "-", "_">, "/", ".">;

/** Those of the wanted names that `Grants.narrow` finds. An upstream's tools are not known until it has been asked. */
type Found<Wanted, Name extends string, Upstream extends string> = Wanted extends `${infer Start}*`
  ? [Start extends "" | `${Upstream}.${string}` ? Start : Extract<Name | `${Upstream}.`, `${Start}${string}`>] extends [
      never,
    ]
    ? never
    : Wanted
  : Folded<Wanted> extends Folded<Name> | `${Folded<Upstream>}.${string}`
    ? Wanted
    : // A name that is worked out as the program runs cannot be checked.
      Record<never, never> extends Record<Wanted & string, 0>
      ? Wanted
      : never;

/** Requires every agent's `tools` to be among these names, which the compiler then lists in its error. */
export type Equipped<Agents, Name extends string, Upstream extends string> = string extends Name
  ? unknown
  : {
      [Key in keyof Agents]: Agents[Key] extends { tools: readonly (infer Wanted)[] }
        ? { tools: readonly (Name | typeof LLM_QUERY | typeof WAIT | Found<Wanted, Name, Upstream>)[] }
        : unknown;
    };
