import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { Client, type Tool as McpTool, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Actor, type Behaviour, type Self } from "../../../supervisors/actor.ts";
import { messageOf } from "../../call.ts";
import { Declined } from "../../tool.ts";
import { keepOpening } from "../reconnect.ts";
import type { Listener } from "../tools.ts";
import { offersOf } from "./offers.ts";
import { type McpOptions, transportFor } from "./transport.ts";

const RECONNECT_WAIT_MS = 10_000;
const MOST_LIST_PAGES = 1000;

/** A call in flight has its own timer, so the server's pipes need not keep an idle script alive. */
function letIdle(transport: object): void {
  const child = (transport as { _process?: ChildProcess })._process;
  for (const handle of [child, ...(child?.stdio ?? [])]) (handle as Socket | null | undefined)?.unref();
}

const refusesRevision = (error: unknown): boolean =>
  (error as { code?: unknown }).code === ProtocolErrorCode.UnsupportedProtocolVersion;

type Page = { tools?: McpTool[]; nextCursor?: string };
const ANY_PAGE = {
  "~standard": { version: 1 as const, vendor: "onceover", validate: (value: unknown) => ({ value }) },
};

/** The SDK's own listing refuses every tool for the sake of one whose schema is odd. */
async function listTools(client: Client): Promise<McpTool[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const tools: McpTool[] = [];
  for (let pages = 0, cursor: string | undefined; pages < MOST_LIST_PAGES; pages++) {
    const page = (await client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, ANY_PAGE)) as Page;
    tools.push(...(page.tools ?? []).filter((tool) => typeof tool?.name === "string"));
    cursor = page.nextCursor;
    if (!cursor) return tools;
  }
  throw new Error(`Its list of tools has more than ${MOST_LIST_PAGES} pages.`);
}

/** An open client, and the calls that are on it. */
interface Link {
  client: Client;
  self: Self;
  calls: Set<Promise<unknown>>;
}

/** Keeps one MCP server connected. When the connection ends so does the actor, and its supervisor makes a new one. */
export class McpConnection extends Actor<never> {
  private readonly server: string;
  private live: Link | undefined;
  private problem = "";
  private readonly waiters = new Set<() => void>();

  constructor(server: string, options: McpOptions, listener: Listener) {
    super(`upstream ${server}`, (self) => this.connect(self, options, listener));
    this.server = server;
  }

  /** Waits a while for a connection. Nothing has been sent by then, so giving up is a decline. */
  private async link(): Promise<Link> {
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
    if (!this.live) throw new Declined(`The upstream ${this.server} is not connected. ${this.problem}`.trim());
    return this.live;
  }

  /**
   * Makes one call. HTTP has no closing that would tell of a dead server or session, so `use` may ask for a new
   * connection. The old one is closed only when the other calls on it have been answered.
   */
  async use<T>(use: (client: Client, renew: () => void) => Promise<T>): Promise<T> {
    const link = await this.link();
    const call = use(link.client, () => {
      if (this.live !== link) return;
      this.live = undefined;
      link.self.exit({ kind: "recycled" });
    });
    link.calls.add(call);
    return call.finally(() => link.calls.delete(call));
  }

  private connect(self: Self, options: McpOptions, { onOffers, onFailure }: Listener): Behaviour<never> {
    let client: Client;
    let stderr = "";
    const calls = new Set<Promise<unknown>>();
    const stopping = new AbortController();
    let listings = 0;
    const list = async (): Promise<void> => {
      const listing = ++listings;
      const tools = await listTools(client);
      if (listing === listings) onOffers(offersOf(this, options, tools));
    };
    const open = async (mode: "auto" | "legacy"): Promise<void> => {
      const transport = transportFor(this.server, options);
      stderr = "";
      if (transport instanceof StdioClientTransport) {
        transport.stderr?.on("data", (text) => {
          stderr = (stderr + text).slice(-400);
        });
      }
      // If the new list cannot be had, the old one stands.
      const onChanged = (): void => void list().catch(onFailure);
      client = new Client(
        { name: "onceover", version: "1" },
        { listChanged: { tools: { debounceMs: 0, autoRefresh: false, onChanged } }, versionNegotiation: { mode } },
      );
      try {
        await client.connect(transport);
        await list();
        stopping.signal.throwIfAborted();
      } catch (error) {
        await client.close();
        if (mode === "legacy" && refusesRevision(error) && !stopping.signal.aborted) return open("auto");
        throw new Error(`${messageOf(error)} ${stderr}`.trim(), { cause: error });
      }
      client.onclose = () => {
        if (this.live?.client === client) this.live = undefined;
        self.exit({ kind: "crashed", error: new Error(`The upstream ${this.server} closed. ${stderr}`.trim()) });
      };
      letIdle(transport);
      this.live = { client, self, calls };
      this.problem = "";
      for (const waiter of [...this.waiters]) waiter();
    };
    // Over stdio, asking which revision a server speaks starts it twice, so only one that refuses the older is asked.
    void keepOpening(() => open("url" in options ? "auto" : "legacy"), {
      signal: stopping.signal,
      isWanted: () => this.waiters.size > 0,
      onFailure: (error) => {
        this.problem = messageOf(error);
        onFailure(error);
      },
    });
    return {
      receive() {},
      stop: async ({ kind }) => {
        stopping.abort();
        this.live = undefined;
        if (kind === "recycled") return void Promise.allSettled(calls).then(() => client.close().catch(onFailure));
        // Nothing else may be keeping the process alive while the server is given time to end.
        const alive = setInterval(() => {}, 1000);
        await Promise.resolve(client?.close()).finally(() => clearInterval(alive));
      },
    };
  }
}
