import { sameData } from "../data/canonical.ts";
import { toData } from "../data/convert.ts";
import { Redactor } from "../data/redactor.ts";
import { messageOf } from "./call.ts";
import type { Registered } from "./register.ts";
import { type Caller, Declined } from "./tool.ts";

/** Gives whatever a tool needs to act for this caller. It is asked before every call, and what it gives is not kept. */
export type Credentials = (caller: Caller & { tool: string }) => Given | Promise<Given>;

type Given = Registered<"credentials", unknown>;

/** Anything shorter is too likely to stand in a result for another reason. */
const SHORTEST = 8;
const DEEPEST = 4;
const FIELD = "onceover credential";

/** Says whose a credential is, or where it is good. Results hold these for good reasons, and must keep them. */
const NAMES_NO_SECRET =
  /^(?:user(?:name)?|login|name|email|account|tenant|org|region|host|domain|scopes?|type|(?:base)?ur[il]|(?:user|account|tenant|org|client|customer|project)?id|expires(?:at)?)$/;

function textsIn(value: unknown, depth = 0): string[] {
  // A header's scheme, as in "Bearer …", is often left out where the token is quoted.
  if (typeof value === "string") return [value, ...value.split(" ")].filter(({ length }) => length >= SHORTEST);
  if (typeof value !== "object" || value === null || depth === DEEPEST) return [];
  const fields = value instanceof Map || value instanceof Headers ? [...value] : Object.entries(value);
  return fields.flatMap(([name, field]) =>
    NAMES_NO_SECRET.test(String(name).replace(/[_-]/g, "").toLowerCase()) ? [] : textsIn(field, depth + 1),
  );
}

/** Services quote tokens back, in errors above all, and whatever a hook gives or throws is stored. */
export async function withoutCredentials(
  credentials: unknown,
  valueBytes: number,
  hook: () => unknown,
): Promise<unknown> {
  const texts = textsIn(credentials);
  if (texts.length === 0) return hook();
  const redactor = new Redactor([FIELD]).learn({ [FIELD]: texts });
  let result: unknown;
  try {
    result = await hook();
  } catch (error) {
    const message = redactor.failure(messageOf(error));
    throw error instanceof Declined ? new Declined(message, error) : new Error(message);
  }
  try {
    const data = toData(result, valueBytes);
    const hidden = redactor.data(data);
    // As data, `{ done: undefined }` from a `reconcile` would no longer say that the write was done.
    return sameData(data, hidden) ? result : hidden;
  } catch {
    // It is not data, so it will be refused, and not stored.
    return result;
  }
}
