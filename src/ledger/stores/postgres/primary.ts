import pg from "pg";
import { StoreError } from "../store.ts";
import type { PostgresUrl } from "./url.ts";

const LEAST_VERSION = 130_000;

export const configFor = (server: string): pg.PoolConfig => ({
  connectionString: server,
  fallback_application_name: "onceover",
  connectionTimeoutMillis: 5000,
  query_timeout: 10_000,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
  allowExitOnIdle: true,
});

/** The server may be itself again, or another may have taken its place, on a new connection. */
export const isPassing = (error: Error): boolean =>
  !(error instanceof StoreError) &&
  (!(error instanceof pg.DatabaseError) || /^(08|57P|53300|25006)/.test(`${error.code}`));

export async function withClient<T>(server: string, use: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(configFor(server)).on("error", () => {});
  try {
    await client.connect();
    return await use(client);
  } finally {
    hangUp(client);
  }
}

/** Ending a connection politely would wait for a server that has stopped answering. */
export function hangUp(client: pg.Client): void {
  client.end().catch(() => {});
  client.connection.stream.destroy();
}

/** Asks all of the URL's hosts at once. A promotion starts a new timeline, so of two primaries the later one is right. */
export async function findPrimary({ servers }: PostgresUrl): Promise<string> {
  if (servers.length === 1) return servers[0];
  const timelineOf = async (client: pg.Client): Promise<string> =>
    (
      await client.query(
        "SELECT CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END AS t",
      )
    ).rows[0].t;
  const answers = await Promise.allSettled(servers.map((server) => withClient(server, timelineOf)));
  const timelines = answers.map((answer) => (answer.status === "fulfilled" && answer.value) || "");
  const latest = timelines.toSorted().at(-1) as string;
  if (!latest)
    throw answers.find((answer) => answer.status === "rejected")?.reason ?? new Error("They are all standbys.");
  return servers[timelines.indexOf(latest)];
}

export interface Settings {
  version: number;
  isStandby: boolean;
  fsync: boolean;
  fullPageWrites: boolean;
  awaitsStandby: boolean;
  standbys: number;
  hasSchema: boolean;
}

/** Backups and logical subscribers stream too, and are never promoted. */
export const SETTINGS = `SELECT current_setting('server_version_num')::int AS version, pg_is_in_recovery() AS "isStandby",
  current_setting('fsync')::boolean AS fsync, current_setting('full_page_writes')::boolean AS "fullPageWrites",
  current_setting('synchronous_standby_names') <> '' AS "awaitsStandby",
  (SELECT count(*)::int FROM pg_stat_replication WHERE application_name NOT IN ('pg_basebackup', 'pg_receivewal')
    AND pid NOT IN (SELECT active_pid FROM pg_replication_slots WHERE slot_type = 'logical' AND active)) AS standbys,
  to_regclass('onceover.store') IS NOT NULL AS "hasSchema"`;

/** Throws, with the fix, if this server could lose a commit that it has acknowledged. */
export function checkDurability(settings: Settings, { where, servers, isVouched }: PostgresUrl): void {
  if (settings.isStandby) throw new Error("It is a standby. Give the URL of its primary, or list both hosts.");
  if (settings.version < LEAST_VERSION)
    throw new StoreError(`PostgreSQL at ${where} is too old: use version 13 or later.`);
  const faults: string[] = [];
  if (!settings.fsync) faults.push("It does not sync to disk: set `fsync = on`.");
  if (!settings.fullPageWrites) faults.push("A power cut could corrupt it: set `full_page_writes = on`.");
  if (!settings.awaitsStandby && (settings.standbys > 0 || servers.length > 1))
    faults.push("It does not wait for a standby, which may be promoted: set `synchronous_standby_names`.");
  if (faults.length === 0 || isVouched) return;
  throw new StoreError(
    `PostgreSQL at ${where} could lose a claim. ${faults.join(" ")} If your provider keeps every commit through a ` +
      "crash and a failover in another way, say so by adding ?durability=provider to the URL.",
  );
}
