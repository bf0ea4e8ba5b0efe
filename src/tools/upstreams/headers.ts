import { REDACTED } from "../../data/redact.ts";
import { messageOf } from "../call.ts";
import { type CallContext, Declined } from "../tool.ts";

/** Asked before each request. A request that no mission makes, such as the listing of tools, has an empty `call`. */
type Asked<T> = T | ((call: Partial<CallContext>) => T | Promise<T>);

export type HeaderSource = Asked<Record<string, Asked<string>>>;

const answerOf = async <T>(source: Asked<T>, call: Partial<CallContext>): Promise<T> =>
  typeof source === "function" ? (source as (call: Partial<CallContext>) => T)(call) : source;

/** The configured headers of one request. Nothing has been sent yet, so a failure is a decline. */
export async function headersFor(source: HeaderSource = {}, call: Partial<CallContext> = {}): Promise<Headers> {
  const headers = new Headers();
  try {
    const named = await answerOf(source, call);
    if (typeof named !== "object" || named === null) throw new Error("They must be an object of names and values.");
    for (const [name, given] of named instanceof Headers ? named : Object.entries(named)) {
      const value = await answerOf(given, call);
      // Node's own error would quote the value.
      if (!["string", "number"].includes(typeof value) || /[\0\r\n\u0100-\uffff]/.test(String(value).trim()))
        throw new Error(`${name} must be one line of Latin-1 text.`);
      headers.set(name, value);
    }
  } catch (error) {
    throw new Declined(`It was not sent, since its upstream's headers could not be made: ${messageOf(error)}`);
  }
  return headers;
}

/** A service may quote the credential that it refused, and its message goes to the model. */
export function withoutCredentials(text: string, headers: Headers): string {
  const credentials = [...headers.values()].flatMap((value) => value.split(" ").filter((word) => word.length >= 8));
  return credentials.reduce((rest, credential) => rest.replaceAll(credential, REDACTED), text);
}
