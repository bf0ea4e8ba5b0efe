import { subscribe } from "node:diagnostics_channel";

/** What `fetch` failed with while it looked a host up, connected to it, or shook hands over TLS. */
const whileConnecting = new WeakSet<object>();
subscribe("undici:client:connectError", (message) => whileConnecting.add((message as { error: object }).error));

/** Under TLS 1.3 a server refuses a client's certificate after the client has finished its part of the handshake. */
const LATE_HANDSHAKE_ALERT = /^ERR_SSL_\w+_ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|HANDSHAKE_FAILURE)$/;

/** Whether `fetch` failed before there was a connection to send anything over. */
export function neverSent(error: unknown): boolean {
  const cause = (error as { cause?: { code?: string } } | undefined)?.cause;
  return cause !== undefined && (whileConnecting.has(cause) || LATE_HANDSHAKE_ALERT.test(String(cause?.code)));
}

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where `fetch` finds the process's dispatcher, which may be the host's proxy. Undici 8 has a new kind, under a new name. */
export const GLOBAL_DISPATCHER = Symbol.for(
  `undici.globalDispatcher.${Number.parseInt(process.versions.undici ?? "", 10) >= 8 ? 2 : 1}`,
);

const withoutTimeouts: Dispatcher = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
};

/** Node's `fetch` gives up after 300 seconds of silence. This one waits for as long as its signal allows. */
export const patientFetch: typeof fetch = (url, init) =>
  fetch(url, { ...init, dispatcher: withoutTimeouts } as RequestInit);

/** The wait that a `Retry-After` header asks for, in seconds or as a date. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  const ms = /^[\d.]+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - Date.now();
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined;
}

const KEY_IN_USE = /idempoten|key.{0,20}in.?use|duplicate.?request|in.?(progress|flight)|concurrent|being.?processed/i;

/** Whether an HTTP status says that a request was not carried out. */
export function isRefusal(status: number, body: string): boolean {
  // A proxy may time out on a request that it has passed on, and a key is in use while an earlier sending runs.
  if (status === 408 || (status === 409 && (body.trim() === "" || KEY_IN_USE.test(body)))) return false;
  // 307 and 308 ask for the request to be made elsewhere, so it was not made here.
  return (status >= 400 && status < 500) || status === 307 || status === 308;
}
