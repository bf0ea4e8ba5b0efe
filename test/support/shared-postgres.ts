import { once } from "node:events";
import { createServer } from "node:http";
import { installIfMissing } from "./install-redis.ts";
import { newDatabase, programPath, startPostgres } from "./postgres.mjs";

const PACKAGES = { dnf: "postgresql-server", zypper: "postgresql-server" };

/** Vitest's global setup. One server serves the whole run, and starts when a test first asks for a database. */
export default async function sharePostgres({ provide }) {
  installIfMissing(
    "initdb",
    () => programPath("initdb"),
    (manager) => PACKAGES[manager] ?? "postgresql",
  );
  installIfMissing(
    "pgbouncer",
    () => programPath("pgbouncer"),
    () => "pgbouncer",
  );
  let starting;
  const endpoint = createServer(async (_request, response) => {
    starting ??= startPostgres({ max_connections: 300 });
    response.end(await newDatabase((await starting).url));
  });
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  provide("newPostgresDatabase", `http://127.0.0.1:${endpoint.address().port}`);
  return async () => {
    endpoint.close().closeAllConnections();
    await (await starting)?.stop();
  };
}
