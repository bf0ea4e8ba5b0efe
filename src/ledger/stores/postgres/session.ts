import type pg from "pg";

/**
 * Plans are made once and kept. One that was made while a table was small would read it whole for ever, and a queue's
 * table is full of dead rows, which only a plain index scan learns to pass over.
 */
export const KEPT_PLANS = [
  "plan_cache_mode = force_generic_plan",
  "enable_seqscan = off",
  "enable_bitmapscan = off",
  "jit = off",
];

export const setAll = (scope: "SESSION" | "LOCAL", settings: readonly string[]): string =>
  settings.map((setting) => `SET ${scope} ${setting}`).join("; ");

/**
 * Whether a connection keeps one session for itself, as `LISTEN` and `SET` need. A server tells a client the id of its
 * process, where a pooler makes one up. One that pools sessions cannot be told from one that pools transactions.
 */
export async function isDirect(client: pg.ClientBase): Promise<boolean> {
  const { rows } = await client.query("SELECT pg_backend_pid() AS pid");
  return rows[0].pid === (client as pg.Client & { processID: number }).processID;
}

/** For each connection that has been used, whether it has a session of its own. */
const hasSession = new WeakMap<pg.ClientBase, boolean>();

/** Gives a connection these settings when it is first used. Behind a pooler it leaves nothing, and says false. */
export async function keepSession(client: pg.ClientBase, settings: readonly string[]): Promise<boolean> {
  let isKept = hasSession.get(client);
  if (isKept === undefined) {
    isKept = await isDirect(client);
    if (isKept) await client.query(setAll("SESSION", settings));
    hasSession.set(client, isKept);
  }
  return isKept;
}

const names = new Map<string, string>();

/** A statement that its session parses and plans only once. Its text must be one of a fixed few. */
export function prepared(text: string, values: unknown[] | undefined): pg.QueryConfig {
  if (!values?.length) return { text };
  if (!names.has(text)) names.set(text, `onceover_${names.size}`);
  return { name: names.get(text) as string, text, values };
}
