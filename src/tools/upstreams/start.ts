import { Actor } from "../../supervisors/actor.ts";
import type { Supervisor } from "../../supervisors/supervisor.ts";
import { messageOf } from "../call.ts";
import type { Tool } from "../tool.ts";
import { checkUpstream, isUrl, type UpstreamOptions } from "./options.ts";
import { isPassing, keepOpening } from "./reconnect.ts";
import { type Listener, type Offer, refuseUnmatched, toolsFor } from "./tools.ts";

/** How long the runtime's start waits for an upstream that says nothing. A command may have to install itself first. */
const PATIENCE_MS = { url: 10_000, command: 30_000 };

async function connect(server: string, options: UpstreamOptions, supervisor: Supervisor, listener: Listener) {
  if (!("openapi" in options)) {
    const { McpConnection } = await import("./mcp/connection.ts");
    return supervisor.add(new McpConnection(server, options, listener), "permanent");
  }
  const { openApiOffers } = await import("./openapi/offers.ts");
  const open = async (): Promise<void> => listener.onOffers(await openApiOffers(options));
  // A description of the host's own that cannot be read is a mistake in the config, and will not mend itself.
  if (!isUrl(options.openapi)) return open();
  const downloader = new Actor<never>(`upstream ${server}`, () => {
    const stop = new AbortController();
    void keepOpening(open, { signal: stop.signal, onFailure: listener.onFailure });
    return { receive() {}, stop: () => stop.abort() };
  });
  supervisor.add(downloader, "permanent");
}

const failure = (server: string, cause: unknown): Error =>
  new Error(`The upstream ${server} failed: ${messageOf(cause)}`, { cause });

/** What a runtime has of its upstreams. */
export interface Upstreams {
  tools: Record<string, Tool>;
  /** By name, why each has not listed its tools yet, or undefined once it has. */
  outages: ReadonlyMap<string, string | undefined>;
}

/**
 * Connects to every upstream. `onChange` is told once each has answered or failed, and again whenever one's tools change.
 * One that fails goes on being tried. That stops the start only if it looks like a mistake and nothing else can be called.
 */
export async function startUpstreams(
  upstreams: Readonly<Record<string, UpstreamOptions>>,
  { supervisor, hasOtherTools }: { supervisor: Supervisor; hasOtherTools: boolean },
  onChange: (upstreams: Upstreams) => void,
): Promise<void> {
  const named = Object.entries(upstreams);
  for (const [server, options] of named) checkUpstream(server, options);
  const offered = new Map<string, [name: string, tool: Tool][]>();
  const failures = new Map<string, Error>();
  let started = false;
  const publish = (): void =>
    onChange({
      tools: Object.fromEntries(named.flatMap(([server]) => offered.get(server) ?? [])),
      outages: new Map(named.map(([server]) => [server, failures.get(server)?.message])),
    });

  function start(server: string, options: UpstreamOptions): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    return new Promise<void>((answered, refuse) => {
      function onFailure(cause: unknown): void {
        if (offered.has(server)) return;
        const [before, now] = [failures.get(server), failure(server, cause)];
        failures.set(server, now);
        if (started && before?.message !== now.message) publish();
        answered();
      }
      function onOffers(offers: Offer[]): void {
        try {
          if (!offered.has(server)) refuseUnmatched(server, options, offers);
          offered.set(server, toolsFor(server, options, offers));
        } catch (error) {
          refuse(error);
          throw error;
        }
        failures.delete(server);
        if (started) publish();
        answered();
      }
      const patienceMs = "command" in options ? PATIENCE_MS.command : PATIENCE_MS.url;
      const silence = new DOMException(`It gave no answer within ${patienceMs} ms.`, "TimeoutError");
      if (!("openapi" in options) || isUrl(options.openapi)) timer = setTimeout(onFailure, patienceMs, silence);
      connect(server, options, supervisor, { onOffers, onFailure }).catch((cause) => refuse(failure(server, cause)));
    }).finally(() => clearTimeout(timer));
  }

  await Promise.all(named.map(([server, options]) => start(server, options)));
  const mistake = [...failures.values()].find((error) => !isPassing(error));
  if (mistake && offered.size === 0 && !hasOtherTools) throw mistake;
  for (const { message } of failures.values())
    process.emitWarning(`${message}\nThe runtime starts without it, and keeps trying.`, "OnceoverUpstream");
  publish();
  started = true;
}
