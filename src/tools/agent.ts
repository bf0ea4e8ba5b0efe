import type { Data } from "../data/data.ts";
import { didYouMean } from "../data/suggest.ts";
import { type Schema, signatureOf } from "../lisp/signatures/contract.ts";
import { type Descriptor, describe } from "./descriptor.ts";
import type { Untyped } from "./register.ts";
import type { ParamsIn, ResultIn, WellFormed } from "./signature-types.ts";

export interface AgentSpec<
  Args = Record<string, unknown>,
  Result = Untyped,
  Tools extends string = string,
  Text extends string = string,
> {
  description?: string;
  signature?: WellFormed<Text>;
  input?: Schema<Args, unknown>;
  output?: Schema<unknown, Result>;
  /** The task, with `{{name}}` for parameters. */
  prompt?: string;
  /** A program that is the agent's whole body, in place of a prompt and a model. */
  program?: string;
  /** With `text` the model writes no program: its reply is the result, as JSON unless that is a `:string`. */
  mode?: "program" | "text";
  /** Names of tools and agents. One that ends in `*` takes every name that starts as it does. */
  tools?: readonly Tools[];
  /** The aliases that its programs may name for agents and queries. Unstated means all. */
  models?: string[];
  /** The namespaces of the preludes that it sees. Unstated means all. */
  preludes?: string[];
  model?: string;
  /** Overrides the `turns` limit, downwards only. */
  turns?: number;
  secret?: string[];
}

declare const types: unique symbol;

/** Plain data but for its schemas, so that a mission can store it and be resumed where it is not registered. */
export interface Agent<Args = Untyped, Result = Untyped, Tools extends string = string> extends Descriptor {
  readonly kind: "agent";
  readonly prompt: string | undefined;
  readonly program: string | undefined;
  readonly mode?: "program" | "text" | undefined;
  readonly tools: readonly Tools[];
  readonly models?: readonly string[] | undefined;
  readonly preludes?: readonly string[] | undefined;
  readonly model: string | undefined;
  readonly turns: number | undefined;
  readonly [types]?: { run(args: Args): Result };
}

export const PLACEHOLDER = /\{\{\s*([A-Za-z_][\w-]*(?:\.[\w-]+)*)\s*\}\}/g;

const OPTIONS = [
  "description",
  "signature",
  "input",
  "output",
  "prompt",
  "program",
  "mode",
  "tools",
  "models",
  "preludes",
  "model",
  "turns",
  "secret",
];

/** Defines a task for a model, or a program. Its `signature`, or its `input` and `output`, type its runs. */
export function agent<
  Args = Record<string, unknown>,
  Result = Untyped,
  Tools extends string = string,
  Text extends string = string,
>(
  spec: AgentSpec<Args, Result, Tools, Text>,
): Agent<ParamsIn<Text, "input", Args>, ResultIn<Text, "received", Result>, NoInfer<Tools>> {
  const { prompt, program, mode, tools = [], models, preludes, model, turns } = spec;
  if ((typeof prompt === "string") === (typeof program === "string"))
    throw new TypeError("An agent needs either a prompt or a program.");
  for (const [option, names = []] of Object.entries({ tools, models, preludes })) {
    if (!Array.isArray(names) || names.some((name) => typeof name !== "string"))
      throw new TypeError(`An agent's ${option} are a list of names.`);
  }
  if (turns !== undefined && !(Number.isInteger(turns) && turns > 0))
    throw new TypeError("An agent's turns are a positive integer.");
  if (mode !== undefined && mode !== "program" && mode !== "text")
    throw new TypeError('An agent\'s mode is "program" or "text".');
  if (mode === "text" && (program !== undefined || tools.length > 0))
    throw new TypeError("An agent in text mode runs no program, so it needs a prompt and can have no tools.");
  const signature = signatureOf(spec);
  const params = signature.input.type.fields.map(({ name }) => name);
  for (const [placeholder, path] of signature.input.type.open ? [] : (prompt ?? "").matchAll(PLACEHOLDER)) {
    const [name] = path.split(".");
    if (!params.includes(name))
      throw new TypeError(`The prompt's ${placeholder} is not a parameter.${didYouMean(name, params)}`);
  }
  return {
    kind: "agent",
    ...describe("agent", spec, signature, OPTIONS),
    prompt,
    program,
    mode,
    tools,
    models,
    preludes,
    model,
    turns,
  };
}

/** The agent as a mission stores it. */
export function definitionOf(source: Agent): Data {
  const { input, output } = source.signature;
  return { ...source, signature: { input: { type: input.type }, output: { type: output.type } } } as unknown as Data;
}
