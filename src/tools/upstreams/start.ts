import type { Supervisor } from "../../supervisors/supervisor.ts";
import { messageOf } from "../call.ts";
import type { Tool } from "../tool.ts";
import { checkUpstream, type UpstreamOptions } from "./options.ts";
import { type Offer, refuseUnmatched, toolsFor } from "./tools.ts";

async function connect(
  server: string,
  options: UpstreamOptions,
  supervisor: Supervisor,
  onOffers: (offers: Offer[]) => void,
): Promise<void> {
  if ("openapi" in options) {
    const { openApiOffers } = await import("./openapi/offers.ts");
    const offers = await openApiOffers(options).catch((cause) => {
      throw new Error(`The upstream ${server} failed: ${messageOf(cause)}`, { cause });
    });
    return onOffers(offers);
  }
  const [{ McpConnection }, { offersOf }] = await Promise.all([
    import("./mcp/connection.ts"),
    import("./mcp/offers.ts"),
  ]);
  const connection = new McpConnection(server, options, (tools) => onOffers(offersOf(connection, options, tools)));
  supervisor.add(connection, "permanent");
  await connection.opened;
}

/** Connects to every upstream. `onTools` is given all their tools, then again whenever one's list changes. */
export async function startUpstreams(
  upstreams: Readonly<Record<string, UpstreamOptions>>,
  supervisor: Supervisor,
  onTools: (tools: Record<string, Tool>) => void,
): Promise<void> {
  const named = Object.entries(upstreams);
  for (const [server, options] of named) checkUpstream(server, options);
  const offered = new Map<string, Offer[]>();
  let started = false;
  const publish = (): void =>
    onTools(
      Object.fromEntries(named.flatMap(([server, options]) => toolsFor(server, options, offered.get(server) ?? []))),
    );
  const connecting = named.map(([server, options]) =>
    connect(server, options, supervisor, (offers) => {
      offered.set(server, offers);
      if (started) publish();
    }),
  );
  await Promise.all(connecting);
  for (const [server, options] of named) refuseUnmatched(server, options, offered.get(server) ?? []);
  publish();
  started = true;
}
