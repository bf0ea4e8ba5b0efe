import { toData } from "../../data/convert.ts";
import type { Data } from "../../data/data.ts";
import { DataError, isFaithful } from "../../data/instances.ts";
import { conform, type Problem, problemsText, type Role } from "./conform.ts";
import { parseSignature, SignatureError } from "./parse.ts";
import { parseWith, type Schema, typeOfSchema } from "./schema.ts";
import { ANY, ANY_PARAMS, type Field, type ObjectType, type Type, typeText } from "./type.ts";

export type { Schema };

/** What a value must be: a type, which prompts show, and perhaps the schema that it came from, which has the last word. */
export interface Contract<T extends Type = Type> {
  type: T;
  schema?: Schema | undefined;
  /** The type is shown, but not enforced. */
  advisory?: true;
}

export interface Signature {
  input: Contract<ObjectType>;
  output: Contract;
}

export type Checked =
  /** `host` is what the schema made of it, which may hold dates or classes; `data` stands for it as plain data. */
  { ok: true; data: Data; host: unknown } | { ok: false; message: string };

/** A choice between objects has every field of them all as a parameter. Its schema says which go together. */
function paramsOf(type: Type): ObjectType {
  if (type.kind === "object") return type;
  if (type.kind === "any") return ANY_PARAMS;
  if (type.kind !== "union") throw new SignatureError("input must be an object schema: arguments are named.");
  const options = type.options.filter(({ kind }) => kind !== "nil").map(paramsOf);
  const all = options.flatMap(({ fields }) => fields);
  const fields = [...new Set(all.map(({ name }) => name))].map((name): Field => {
    const uses = all.filter((field) => field.name === name);
    const types = [...new Map(uses.map((use) => [typeText(use.type), use.type])).values()];
    return {
      ...uses[0],
      type: types.length === 1 ? types[0] : { kind: "union", options: types },
      optional: uses.length < options.length || uses.some(({ optional }) => optional),
      secret: uses.some(({ secret }) => secret),
    };
  });
  return { kind: "object", fields, open: options.some(({ open }) => open) };
}

export function signatureOf(spec: {
  signature?: string | undefined;
  input?: Schema | undefined;
  output?: Schema | undefined;
}): Signature {
  const { signature, input, output } = spec;
  if (signature === undefined) {
    return {
      input: input ? { type: paramsOf(typeOfSchema(input)), schema: input } : { type: ANY_PARAMS },
      output: output ? { type: typeOfSchema(output), schema: output } : { type: ANY },
    };
  }
  if (input || output) throw new SignatureError("Give either a signature or input and output schemas, not both.");
  if (typeof signature !== "string")
    throw new SignatureError("A signature is a string. Give zod schemas as input and output.");
  const { params, returns } = parseSignature(signature);
  return { input: { type: params }, output: { type: returns } };
}

const refused = (problems: Problem[]): Checked => ({ ok: false, message: problemsText(problems) });

/**
 * A schema may accept what its type does not, as `coerce`, `catch` and `preprocess` do. A tool's arguments go on to the
 * host as its schema made them. An agent's input and a result go on as data.
 */
async function refine(schema: Schema, value: Data, problems: Problem[], as: Role): Promise<Checked> {
  const parsed = await parseWith(schema, value);
  if ("problems" in parsed) return refused(problems.length > 0 ? problems : parsed.problems);
  const host = parsed.value;
  // A call is reviewed and identified by its data, which must therefore determine what the tool is given.
  if (as === "arguments" && !isFaithful(host)) return { ok: true, data: value, host };
  try {
    return { ok: true, data: toData(host, Infinity), host };
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    return { ok: false, message: `its schema gave what cannot be used. ${error.message.replace(/\.$/, "")}` };
  }
}

/** The one validator, for tools and agents, in and out. It gives a promise only where there is a schema. */
export function check({ type, schema, advisory }: Contract, given: Data, as: Role): Checked | Promise<Checked> {
  if (advisory) return { ok: true, data: given, host: given };
  // A schema may change what it is given, and so may the caller who gave an input. A tool's hooks get copies of their own.
  const copies = as === "input" || (as === "arguments" && schema !== undefined);
  const { value, problems, isFinal } = conform(type, given, as, copies);
  if (schema && !isFinal) return refine(schema, value, problems, as);
  return problems.length > 0 ? refused(problems) : { ok: true, data: value, host: value };
}
