import { randomUUID } from "node:crypto";
import { isJSONRPCRequest, ProtocolErrorCode, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { DEFAULT_INHERITED_ENV_VARS, StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type CallContext, Declined } from "../../tool.ts";
import { readEnvFile } from "../env-file.ts";
import { headersFor } from "../headers.ts";
import { neverSent, patientFetch } from "../network.ts";
import type { HttpUpstream, StdioUpstream } from "../options.ts";
import { savedLogin } from "./oauth.ts";

export type McpOptions = StdioUpstream | HttpUpstream;

/** One call over HTTP, with what the SDK's errors do not say of it. */
export interface Sending {
  context: CallContext;
  idempotencyHeader: string | undefined;
  /** Whether a request has gone out that the server may have acted on. */
  isOut?: boolean;
  configured?: Headers;
  hadSession?: boolean;
  response?: Response;
}

/** By a call's arguments, which are all of it that reaches the transport unchanged. */
export const sendings = new WeakMap<object, Sending>();

/** Tells the transport's `fetch` which call a request is. It is not sent. */
const TAG = "x-onceover-sending";

function fetchFor({ url, headers: source }: HttpUpstream, tagged: Map<string, Sending>): typeof fetch {
  return async (address, init) => {
    const headers = new Headers(init?.headers);
    const sending = tagged.get(headers.get(TAG) ?? "");
    headers.delete(TAG);
    const isOwn = new URL(String(address)).origin === new URL(url).origin;
    const configured = isOwn ? await headersFor(source, sending?.context) : new Headers();
    for (const [name, value] of configured) if (!/^(content-type|accept)$/.test(name)) headers.set(name, value);
    if (!sending) return patientFetch(address, { ...init, headers });
    const { context, idempotencyHeader } = sending;
    if (context.signal.aborted) throw new Declined("It was not sent: its time was up.");
    if (idempotencyHeader && context.idempotencyKey) headers.set(idempotencyHeader, context.idempotencyKey);
    Object.assign(sending, { configured, isOut: true, hadSession: headers.has("mcp-session-id") });
    try {
      sending.response = await patientFetch(address, { ...init, headers });
    } catch (error) {
      sending.isOut = !neverSent(error);
      throw error;
    }
    sending.isOut = sending.response.status !== 401 && sending.response.status !== 403;
    return sending.response;
  };
}

class HttpTransport extends StreamableHTTPClientTransport {
  private readonly tagged: Map<string, Sending>;

  constructor(server: string, options: HttpUpstream) {
    const tagged = new Map<string, Sending>();
    super(new URL(options.url), { fetch: fetchFor(options, tagged), authProvider: savedLogin(server, options) });
    this.tagged = tagged;
  }

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== "tools/call") return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: "The connection was lost before it answered." };
    // The SDK would wait for ever for an answer whose event stream has broken off. After a real one, this is ignored.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    const sending = sendings.get(message.params?.arguments as object);
    const tag = randomUUID();
    if (sending) this.tagged.set(tag, Object.assign(sending, { isOut: false }));
    const headers = { ...options?.headers, [TAG]: tag };
    return super.send(message, { ...options, headers, onRequestStreamEnd }).finally(() => this.tagged.delete(tag));
  }
}

/** The SDK would hand on several of the host's variables. Windows cannot start a process without its own. */
const WITHHELD = process.platform === "win32" ? [] : DEFAULT_INHERITED_ENV_VARS.filter((name) => name !== "PATH");

export function transportFor(server: string, options: McpOptions): StdioClientTransport | HttpTransport {
  if ("url" in options) return new HttpTransport(server, options);
  const { command, args, cwd, envFile } = options;
  const env = {
    ...Object.fromEntries(WITHHELD.map((name) => [name, undefined])),
    ...(envFile && readEnvFile(envFile)),
    ...options.env,
  };
  const settings = { command, args, cwd, env: env as Record<string, string> };
  return new StdioClientTransport({ ...settings, stderr: "pipe", maxBufferSize: 2 ** 27 });
}
