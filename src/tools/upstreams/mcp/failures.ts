import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { shortened } from "../../../data/shorten.ts";
import { messageOf } from "../../call.ts";
import { Declined } from "../../tool.ts";
import { withoutCredentials } from "../headers.ts";
import { isRefusal, retryAfterMs } from "../network.ts";
import type { Sending } from "./transport.ts";

const REFUSALS = new Set<number>([
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidRequest,
]);

/** How a server on the official SDK refuses its own tool's result, once that tool has done its work. */
export const AFTER_RUNNING = /Output validation error|Invalid tools\/call result/;

const textOf = (error: unknown): string => String((error as { data?: { text?: unknown } })?.data?.text ?? "");

function rpcErrorIn(text: string): { code?: number; message?: unknown } {
  try {
    return Object(JSON.parse(text).error);
  } catch {
    return {};
  }
}

/** The protocol has a 404 for a session that the server does not know. Many servers say it with a 400. */
export function isSessionLost(error: unknown, { response, hadSession }: Sending): boolean {
  const text = textOf(error);
  if (!hadSession || rpcErrorIn(text).code === ProtocolErrorCode.InvalidParams) return false;
  return response?.status === 404 || (response?.status === 400 && /session|not initiali[sz]ed/i.test(text));
}

/** What a call's error means for its write: a `Declined` only where the server cannot have run the tool. */
export function failureOf(error: unknown, { isOut, response, configured = new Headers() }: Sending): unknown {
  if (error instanceof Declined) return error;
  if (error instanceof ProtocolError)
    return REFUSALS.has(error.code) && !AFTER_RUNNING.test(error.message) ? new Declined(error.message) : error;
  if (isOut === false && error instanceof TypeError)
    return new Declined("The upstream could not be reached.", { retryAfterMs: 100 });
  if (!response || response.ok) return isOut === false ? new Declined(`It was not sent: ${messageOf(error)}`) : error;
  const { status, headers } = response;
  const text = textOf(error);
  const { code, message = status === 401 ? messageOf(error) : "" } = rpcErrorIn(text);
  // Only a JSON-RPC error is quoted, since any other body may be a proxy's copy of the request.
  const said = shortened(withoutCredentials(String(message), configured), 400);
  const hasRun = AFTER_RUNNING.test(text) || code === ProtocolErrorCode.InternalError;
  if (hasRun || !isRefusal(status, text)) return new Error(`The upstream answered HTTP ${status}. ${said}`.trim());
  return new Declined(`The upstream refused the call with HTTP ${status}. ${said}`.trim(), {
    retryAfterMs: status === 429 ? retryAfterMs(headers.get("retry-after")) : undefined,
  });
}
