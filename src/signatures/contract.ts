import { toData } from "../data/convert.ts";
import { type Data, isDataMap } from "../data/data.ts";
import { conform, type Problem, problemsText } from "./conform.ts";
import { fromJsonSchema } from "./json-schema.ts";
import { parseSignature, SignatureError } from "./parse.ts";
import { ANY, ANY_PARAMS, type ObjectType, type Type } from "./type.ts";

type Issue = { readonly message: string; readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] };
type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };
type JsonSchemaMaker = (options: {
  target: "draft-2020-12";
  libraryOptions?: Record<string, unknown>;
}) => Record<string, unknown>;

/** A zod 4 schema, seen through the Standard Schema interface so that any copy of zod will do. */
export interface Schema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: { readonly input: JsonSchemaMaker };
  };
}

/** What a value must be: a type, which prompts show, and perhaps the schema that it came from, which has the last word. */
export interface Contract<T extends Type = Type> {
  type: T;
  schema?: Schema | undefined;
}

export interface Signature {
  input: Contract<ObjectType>;
  output: Contract;
}

export type Checked =
  /** `host` is what the schema made of it, which may hold dates or classes; `data` is the same as plain data. */
  { ok: true; data: Data; host: unknown } | { ok: false; message: string };

function fromSchema(schema: Schema): Contract {
  const make = schema?.["~standard"]?.jsonSchema?.input;
  if (!make) throw new SignatureError("input and output must be zod schemas, from zod 4.2 or later.");
  return {
    type: fromJsonSchema(make({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } })),
    schema,
  };
}

export function signatureOf(spec: {
  signature?: string | undefined;
  input?: Schema | undefined;
  output?: Schema | undefined;
}): Signature {
  if (spec.signature !== undefined) {
    if (spec.input || spec.output)
      throw new SignatureError("Give either a signature or input and output schemas, not both.");
    const { params, returns } = parseSignature(spec.signature);
    return { input: { type: params }, output: { type: returns } };
  }
  const { type, schema } = spec.input ? fromSchema(spec.input) : { type: ANY_PARAMS, schema: undefined };
  if (!["object", "union", "any"].includes(type.kind))
    throw new SignatureError("input must be an object schema: arguments are named.");
  return {
    input: { type: type.kind === "object" ? type : ANY_PARAMS, schema },
    output: spec.output ? fromSchema(spec.output) : { type: ANY },
  };
}

const toProblem = ({ message, path = [] }: Issue): Problem => ({
  message,
  path: path
    .map((step) => (typeof step === "object" ? step.key : step))
    .map((key) => (typeof key === "number" ? key : String(key))),
});

/** A program has no `undefined`, so nil for an optional field that refuses null means that the field is left out. */
function withoutRefusedNils(value: Data, problems: Problem[]): Data | undefined {
  const copy = structuredClone(value);
  const removals = problems.map(({ path }) => {
    const owner = path
      .slice(0, -1)
      .reduce<Data | undefined>((node, step) => (node as Record<string, Data> | undefined)?.[step], copy);
    const key = path.at(-1) ?? "";
    return isDataMap(owner) && owner[key] === null && delete owner[key];
  });
  return removals.includes(true) ? copy : undefined;
}

async function refine(schema: Schema, value: Data): Promise<Checked> {
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return { ok: true, data: toData(result.value), host: result.value };
  const problems = result.issues.map(toProblem);
  const trimmed = withoutRefusedNils(value, problems);
  return trimmed === undefined ? { ok: false, message: problemsText(problems) } : refine(schema, trimmed);
}

/** The one validator, for tools and agents, in and out. It gives a promise only where there is a schema. */
export function check({ type, schema }: Contract, given: Data, as: "arguments" | "result"): Checked | Promise<Checked> {
  const { value, problems } = conform(type, given, as);
  if (problems.length > 0) return { ok: false, message: problemsText(problems) };
  return schema ? refine(schema, value) : { ok: true, data: value, host: value };
}
