import { type Data, type DataMap, setKey } from "../../data/data.ts";
import type { CallEntry } from "../../ledger/entries.ts";
import type { Path, Reply } from "../../lisp/protocol.ts";
import { parseWith, type Schema } from "../../lisp/signatures/schema.ts";
import { ANY } from "../../lisp/signatures/type.ts";
import { pathsTo } from "../../lisp/values/references.ts";
import { isReadCall, type Validated, validate } from "../../tools/arguments.ts";
import { copyOf } from "../../tools/call.ts";
import { isKeyArgument, type Tool } from "../../tools/tool.ts";
import type { Served } from "../frame.ts";
import { partAt, type Referring } from "../plans/references.ts";

/** Ends the asking branch's stage. It asks again once the writes before it are made. */
export const HALTED: Reply = { halted: true };

/** A write with references can only be held. Any other answer would rest on values that are not known yet. */
export async function heldOrHalted(answer: Served | Promise<Served>): Promise<Served> {
  const served = await answer;
  return "held" in served.reply ? served : { reply: HALTED };
}

export const UNKNOWN = "(known after apply)";

/** `order-id` and `order_id` name the same argument. */
export const spelled = (name: string | number): string => String(name).replaceAll("-", "_");

/** A validated call, as references and reviewers' decisions have left it. */
export interface Asked extends Validated {
  /** What the journal is to say of that. */
  marks?: Pick<NonNullable<CallEntry["write"]>, "references" | "edited" | "decidedAs">;
  /** The call that the program made, where a reviewer has edited it. */
  original?: Validated;
  /** Its reviewer was shown a caution. */
  wasCautioned?: boolean;
  unknowns?: Unknowns;
}

/** The arguments of a write that hold references. No rule may decide anything by one, so reading one is noted. */
class Unknowns {
  wasRead = false;
  /** For a summary, which decides nothing. */
  readonly shown: Record<string, unknown>;
  /** What the tool's rules are given. It is no plain object, so `argumentsFor` hands it on as it is. */
  readonly guarded: unknown;

  constructor(shown: Record<string, unknown>, isUnknown: (name: string) => boolean) {
    this.shown = shown;
    this.guarded = new Proxy(Object.assign(Object.create(null), shown), {
      get: (known, name) => {
        if (typeof name !== "string" || !isUnknown(name)) return copyOf(known[name]);
        this.wasRead = true;
        throw new Error(`${name} is not known yet.`);
      },
    });
  }
}

/** A schema cannot parse an object that is known in part, but its fields' schemas can parse those that are. */
async function unknownsOf({ tool, args }: Validated, names: Set<string>): Promise<Unknowns | undefined> {
  const { schema } = tool.signature.input;
  const shape = (schema as { shape?: Record<string, Schema> } | undefined)?.shape;
  const shown: Record<string, unknown> = { ...(args as DataMap) };
  for (const name of Object.keys(shown)) if (names.has(spelled(name))) setKey(shown, name, UNKNOWN);
  for (const [name, field] of Object.entries(shape ?? {})) {
    if (names.has(spelled(name))) continue;
    const parsed = await parseWith(field, shown[name] as Data);
    if ("problems" in parsed) return undefined;
    setKey(shown, name, parsed.value);
  }
  return new Unknowns(shown, (name) => names.has(spelled(name)) || (schema !== undefined && !shape));
}

export function isWrite(call: Validated): boolean {
  try {
    return !isReadCall(call);
  } catch {
    return false;
  }
}

/** Validates what is known of a call. The rest is validated when the program asks again with the real values. */
export async function validateInPart(name: string, tool: Tool, asked: Referring): Promise<Asked | Reply> {
  if (!asked.references) return validate(name, tool, asked.args);
  const paths: Path[] = asked.references;
  if (paths.some(([first]) => first === undefined || isKeyArgument(String(first)))) return HALTED;
  const names = new Set(paths.map(([first]) => spelled(first)));
  const { schema, ...input } = tool.signature.input;
  const fields = input.type.fields.map((field) => (names.has(spelled(field.name)) ? { ...field, type: ANY } : field));
  const signature = { ...tool.signature, input: { ...input, type: { ...input.type, fields } } };
  const checked = await validate(name, { ...tool, signature }, asked.args);
  // A schema may accept what its type does not.
  if (!("tool" in checked)) return schema ? HALTED : checked;
  const references = pathsTo(new Set(paths.map((path) => partAt(asked.args, path))), checked.args);
  const unknowns = await unknownsOf({ ...checked, tool }, names);
  if (!unknowns || references.length !== paths.length) return HALTED;
  const call = { ...checked, tool, parsed: unknowns.guarded, unknowns, marks: { references } };
  return isWrite(call) ? call : HALTED;
}
