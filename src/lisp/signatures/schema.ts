import { isDeepStrictEqual } from "node:util";
import { toData } from "../../data/convert.ts";
import { type Data, isDataMap, setKey } from "../../data/data.ts";
import type { Path, Problem } from "./conform.ts";
import { fromJsonSchema, type JsonSchema } from "./json-schema.ts";
import { SignatureError } from "./parse.ts";
import type { Type } from "./type.ts";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
  /** From zod: the type that it wanted, and the issues of each option of a union. */
  readonly expected?: unknown;
  readonly errors?: readonly (readonly Issue[])[];
}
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

/** A host type as it is once it has become data. */
export type AsData<T> = unknown extends T
  ? T
  : T extends Date
    ? string
    : T extends bigint
      ? number | bigint
      : T extends ReadonlySet<infer Item>
        ? AsData<Item>[]
        : T extends ReadonlyMap<unknown, infer Item>
          ? Record<string, AsData<Item>>
          : T extends string | number | boolean | null | undefined
            ? T
            : { [Key in keyof T]: AsData<T[Key]> };

const ISO_INSTANT = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;

/** The types that data lacks: how a signature shows each, and how data becomes one. */
const HOST_TYPES = new Map<unknown, { shown: JsonSchema; revive(value: unknown): unknown }>([
  [
    "date",
    {
      shown: { type: "string", datetime: true },
      revive: (value) => (typeof value === "string" && ISO_INSTANT.test(value) ? new Date(value) : undefined),
    },
  ],
  [
    "bigint",
    {
      shown: { type: "integer" },
      revive: (value) => (Number.isSafeInteger(value) ? BigInt(value as number) : undefined),
    },
  ],
  ["set", { shown: { type: "array" }, revive: (value) => (Array.isArray(value) ? new Set(value) : undefined) }],
  [
    "map",
    { shown: { type: "object" }, revive: (value) => (isDataMap(value) ? new Map(Object.entries(value)) : undefined) },
  ],
]);

type Definition = { type: string; defaultValue?: unknown };

/** The schema as JSON Schema. `visit` sees each of its parts, and may change how that part is shown. */
function walk(schema: Schema, visit: (definition: Definition, shown: JsonSchema, path: Path) => void): JsonSchema {
  const make = schema?.["~standard"]?.jsonSchema?.input;
  if (!make) throw new SignatureError("input and output must be zod schemas, from zod 4.2 or later.");
  const override = (part: { zodSchema: { _zod: { def: Definition } }; jsonSchema: JsonSchema; path: Path }): void =>
    visit(part.zodSchema._zod.def, part.jsonSchema, part.path);
  return make({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any", override } });
}

export const typeOfSchema = (schema: Schema): Type =>
  fromJsonSchema(walk(schema, ({ type }, shown) => Object.assign(shown, HOST_TYPES.get(type)?.shown)));

/** The name of a field whose default is another value each time, as a random id or the time is. */
export function changingDefault(schema: Schema): string | undefined {
  const defaults: { definition: Definition; first: unknown; name: string }[] = [];
  walk(schema, (definition, _, path) => {
    if ("defaultValue" in definition)
      defaults.push({ definition, first: definition.defaultValue, name: String(path.at(-1)) });
  });
  // A default that reads the clock shows itself only once the clock has moved.
  if (defaults.length > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1.5);
  return defaults.find(({ definition, first }) => !isDeepStrictEqual(first, definition.defaultValue))?.name;
}

const pathOf = ({ path = [] }: Issue): Path =>
  path
    .map((step) => (typeof step === "object" ? step.key : step))
    .map((key) => (typeof key === "number" ? key : String(key)));

type Node = Record<string | number, unknown>;

const childOf = (node: unknown, step: string | number): unknown =>
  node instanceof Map
    ? node.get(step)
    : typeof node === "object" && node !== null && Object.hasOwn(node, step)
      ? (node as Node)[step]
      : undefined;

/**
 * Mends, in place, what an issue blames only on being data: a date that is a string, a bigint that is a number, or nil
 * for an optional field, since a program has no `undefined`. True if it changed something.
 */
function mend(root: Node, issue: Issue, base: Path): boolean {
  const path = base.concat(pathOf(issue));
  let owner: unknown = root;
  for (let depth = 0; depth < path.length - 1; depth++) owner = childOf(owner, path[depth]);
  const key = path[path.length - 1];
  const value = childOf(owner, key);
  if (value === null) return owner !== root && isDataMap(owner) && delete owner[key];
  // The option of a union that is nearest to fitting is the one that was meant.
  const options = issue.errors?.toSorted((a, b) => unmendable(a) - unmendable(b));
  if (options) return options.some((issues) => mendAll(root, issues, path));
  const revived = HOST_TYPES.get(issue.expected)?.revive(value);
  if (revived === undefined) return false;
  if (owner instanceof Map) owner.set(key, revived);
  else setKey<unknown>(owner as Node, String(key), revived);
  return true;
}

const unmendable = (issues: readonly Issue[]): number =>
  issues.filter(({ expected }) => !HOST_TYPES.has(expected)).length;

const mendAll = (root: Node, issues: readonly Issue[], base: Path): boolean =>
  issues.map((issue) => mend(root, issue, base)).includes(true);

/** What a schema makes of data, or its problems with it. */
export async function parseWith(schema: Schema, data: Data): Promise<{ value: unknown } | { problems: Problem[] }> {
  let root: Node | undefined;
  for (;;) {
    const result = await schema["~standard"].validate(root ? root.value : data);
    if (!result.issues) return result;
    root ??= { value: toData(data) };
    if (!mendAll(root, result.issues, ["value"]))
      return { problems: result.issues.map((issue) => ({ message: issue.message, path: pathOf(issue) })) };
  }
}
