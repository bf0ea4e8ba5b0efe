import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { getMimeType } from "hono/utils/mime";
import type { Client } from "../../api/client.ts";
import { LedgerError } from "../../api/ledger.ts";
import { PlanError } from "../../engine/plans/decide.ts";
import { VoteError } from "../../engine/voting/pick.ts";
import { PagingError } from "../../ledger/database.ts";
import { StoreError } from "../../ledger/stores/store.ts";
import { packageFile } from "../../package-file.ts";
import { clusterRoutes } from "./api/cluster.ts";
import { doubtRoutes } from "./api/doubts.ts";
import { missionRoutes } from "./api/missions.ts";
import { planRoutes } from "./api/plans.ts";
import { skillRoutes } from "./api/skills.ts";
import { voteRoutes } from "./api/votes.ts";
import { bearer, sameSite, strictHeaders } from "./guard.ts";
import { refuse } from "./request.ts";

export interface ConsoleOptions {
  /** Any free one, unless given. */
  port?: number | undefined;
  host?: string | undefined;
  /** The names by which a proxy serves it. */
  allowHosts?: string[] | undefined;
  /** A new random one, unless given. */
  token?: string | undefined;
}

export interface RunningConsole {
  /** The token is in its fragment, which a browser sends to nobody. */
  link: string;
  close(): Promise<void>;
}

/** The same folder from src/interfaces/console and from dist/console. */
const ASSETS = packageFile("dist/console/assets/");
const BODY_BYTES = 1_000_000;

function statusOf(error: Error): HTTPException["status"] {
  if (error instanceof HTTPException) return error.status;
  if (error instanceof PagingError) return 400;
  if (error instanceof PlanError || error instanceof LedgerError || error instanceof VoteError) return 409;
  return error instanceof StoreError ? 503 : 500;
}

async function serveAssets(app: Hono): Promise<void> {
  for (const name of await readdir(ASSETS)) {
    const body = await readFile(new URL(name, ASSETS));
    const headers = { "content-type": getMimeType(name) ?? "text/plain", "cache-control": "no-cache" };
    app.get(name === "index.html" ? "/" : `/${name}`, (context) => context.body(body, 200, headers));
  }
}

export async function startConsole(client: Client, options: ConsoleOptions = {}): Promise<RunningConsole> {
  const { port = 0, host = "127.0.0.1", allowHosts = [], token = randomBytes(24).toString("hex") } = options;
  if (!/^[\w-]{24,}$/.test(token)) throw new Error("The console's token must be 24 or more letters, digits, - or _.");
  if (host === "") throw new Error("The console's host cannot be empty.");
  const tooLarge = (): never => refuse(413, `The body is larger than ${BODY_BYTES} bytes.`);
  const app = new Hono()
    .use(strictHeaders, sameSite(host, allowHosts))
    .use("/api/*", bearer(token), bodyLimit({ maxSize: BODY_BYTES, onError: tooLarge }))
    .route("/api", clusterRoutes(client))
    .route("/api/missions", missionRoutes(client))
    .route("/api/plans", planRoutes(client))
    .route("/api/doubts", doubtRoutes(client))
    .route("/api/votes", voteRoutes(client))
    .route("/api/skills", skillRoutes(client))
    .notFound((context) => context.json({ error: "There is nothing at this address." }, 404))
    .onError((error, context) => context.json({ error: error.message }, statusOf(error)));
  await serveAssets(app);

  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new Error(`Cannot serve the console on ${host}:${port}: ${error.code ?? error.message}.`);
  });
  const name = host === "0.0.0.0" || host === "::" ? "localhost" : isIPv6(host) ? `[${host}]` : host;
  return {
    link: `http://${name}:${(server.address() as AddressInfo).port}/#token=${token}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
