import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import {
  Client,
  isJSONRPCRequest,
  type Tool as McpTool,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { DEFAULT_INHERITED_ENV_VARS, StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Actor, type Behaviour, type Self } from "../../../supervisors/actor.ts";
import { messageOf } from "../../call.ts";
import { Declined } from "../../tool.ts";
import type { HttpUpstream, StdioUpstream } from "../options.ts";

export type McpOptions = StdioUpstream | HttpUpstream;

const RECONNECT_WAIT_MS = 10_000;
const MOST_LIST_PAGES = 1000;

/** The SDK would hand on several of the host's variables. Windows cannot start a process without its own. */
const WITHHELD = process.platform === "win32" ? [] : DEFAULT_INHERITED_ENV_VARS.filter((name) => name !== "PATH");

/** The SDK would wait for ever for an answer whose event stream has broken off. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== "tools/call") return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: "The connection was lost before it answered." };
    // After a real answer, the client ignores this one.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

function transportFor(options: McpOptions): StdioClientTransport | StreamableHTTPClientTransport {
  if ("url" in options)
    return new HttpTransport(new URL(options.url), { requestInit: { headers: options.headers as never } });
  const { command, args, cwd } = options;
  const env = { ...Object.fromEntries(WITHHELD.map((name) => [name, undefined])), ...options.env } as Record<
    string,
    string
  >;
  return new StdioClientTransport({ command, args, cwd, env, stderr: "pipe", maxBufferSize: 2 ** 27 });
}

/** A call in flight has its own timer, so the server's pipes need not keep an idle script alive. */
function letIdle(transport: object): void {
  const child = (transport as { _process?: ChildProcess })._process;
  for (const handle of [child, ...(child?.stdio ?? [])]) (handle as Socket | null | undefined)?.unref();
}

const refusesRevision = (error: unknown): boolean =>
  (error as { code?: unknown }).code === ProtocolErrorCode.UnsupportedProtocolVersion;

/** Keeps one MCP server connected. When the connection ends the actor crashes, and its supervisor makes a new one. */
export class McpConnection extends Actor<never> {
  /** Settles with the first attempt to connect. */
  readonly opened: Promise<void>;
  private readonly server: string;
  private live: { client: Client; self: Self } | undefined;
  private readonly waiters = new Set<() => void>();

  constructor(server: string, options: McpOptions, onTools: (tools: McpTool[]) => void) {
    super(`upstream ${server}`, (self) => this.connect(self, options, onTools));
    this.server = server;
    this.opened = new Promise((resolve, reject) => {
      this.waiters.add(resolve);
      this.monitor((exit) =>
        reject(exit.kind === "crashed" ? exit.error : new Error(`The upstream ${server} was closed.`)),
      );
    });
  }

  /** Waits a while for a connection. Nothing has been sent by then, so giving up is a decline. */
  async client(): Promise<Client> {
    if (!this.live) {
      await new Promise<void>((resolve) => {
        const done = (): void => {
          clearTimeout(timer);
          this.waiters.delete(done);
          resolve();
        };
        const timer = setTimeout(done, RECONNECT_WAIT_MS);
        this.waiters.add(done);
      });
    }
    if (!this.live) throw new Declined(`The upstream ${this.server} is not connected.`);
    return this.live.client;
  }

  /** HTTP has no closing that would tell of a dead server, so a caller whose request broke says so. */
  lost(client: Client, error: unknown): void {
    if (this.live?.client !== client) return;
    this.live.self.exit({ kind: "crashed", error });
    this.live = undefined;
  }

  private connect(self: Self, options: McpOptions, onTools: (tools: McpTool[]) => void): Behaviour<never> {
    let client: Client;
    let stderr = "";
    let isStopped = false;
    const fail = (error: unknown): void => {
      if (this.live?.client === client) this.live = undefined;
      self.exit({
        kind: "crashed",
        error: new Error(`The upstream ${this.server} failed: ${messageOf(error)} ${stderr}`.trim()),
      });
    };
    const open = async (mode: "auto" | "legacy"): Promise<void> => {
      const transport = transportFor(options);
      if (transport instanceof StdioClientTransport) {
        transport.stderr?.on("data", (text) => {
          stderr = (stderr + text).slice(-400);
        });
      }
      client = new Client(
        { name: "onceover", version: "1" },
        {
          listMaxPages: MOST_LIST_PAGES,
          listChanged: { tools: { debounceMs: 0, onChanged: (_error, tools) => tools && onTools(tools) } },
          versionNegotiation: { mode },
        },
      );
      try {
        await client.connect(transport);
      } catch (error) {
        if (mode === "auto" || !refusesRevision(error)) throw error;
        await client.close();
        return isStopped ? undefined : open("auto");
      }
      client.onclose = () => fail("Its connection closed.");
      onTools((await client.listTools()).tools);
      letIdle(transport);
      this.live = { client, self };
      for (const waiter of [...this.waiters]) waiter();
    };
    // Over stdio, asking which revision a server speaks starts it twice, so only one that refuses the older is asked.
    open("url" in options ? "auto" : "legacy").catch(fail);
    return {
      receive() {},
      stop: async () => {
        isStopped = true;
        this.live = undefined;
        // Nothing else may be keeping the process alive while the server is given time to end.
        const alive = setInterval(() => {}, 1000);
        await client.close().finally(() => clearInterval(alive));
      },
    };
  }
}
