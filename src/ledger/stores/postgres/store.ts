import { pagesOf, refuseIfFenced, type Space, type Store } from "../store.ts";
import { commitArguments, inBatches } from "./commit.ts";
import { gathering } from "./gather.ts";
import { PostgresLink, type Query } from "./link.ts";
import { SETTINGS, type Settings } from "./primary.ts";
import type { PostgresUrl } from "./url.ts";

const NAMES: Record<Space, string> = {
  records: "SELECT key AS name FROM onceover.records WHERE key > $1 ORDER BY key LIMIT 500",
  logs: "SELECT DISTINCT name FROM onceover.logs WHERE name > $1 ORDER BY name LIMIT 500",
  indexes: "SELECT DISTINCT name FROM onceover.indexes WHERE name > $1 ORDER BY name LIMIT 500",
};

const READ = `SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::float8 AS now, key, version, at::float8, bytes
  FROM (SELECT) one LEFT JOIN onceover.records ON key = ANY($1)`;

const LOGS = `SELECT part::int, position::float8, bytes
  FROM unnest($1::text[], $2::bigint[], $3::bigint[]) WITH ORDINALITY parts(log, first, beyond, part), LATERAL (
    SELECT * FROM onceover.logs WHERE name = log AND position >= first AND position < beyond ORDER BY position) items
  ORDER BY parts.part, items.position`;

/** A longer read goes alone, so that missions do not wait behind a page of a list. */
const FEW_KEYS = 8;
const MOST_READS = 128;
const MOST_LOGS = 16;

type Found = { now: number; key: string; version: string; at: number; bytes: Buffer };
type Item = { part: number; position: number; bytes: Buffer | null };
type Receipt = { now: number; applied: boolean[]; fence: string | null };

function storeOn(query: Query, close: () => void): Store {
  const number = async (text: string, name: string): Promise<number> =>
    Number((await query<{ number: string }>(text, [name]))[0]?.number ?? 0);
  async function readAll(reads: (readonly string[])[]): Promise<Awaited<ReturnType<Store["read"]>>[]> {
    const rows = await query<Found>(READ, [reads.flat()]);
    const found = new Map(rows.map(({ key, version, at, bytes }) => [key, { version, at, bytes }]));
    return reads.map((keys) => ({ now: rows[0].now, records: keys.map((key) => found.get(key)) }));
  }
  const readWithOthers = gathering(MOST_READS, readAll);
  const logWithOthers = gathering(MOST_LOGS, async (parts: { name: string; from: number; limit: number }[]) => {
    const rows = await query<Item>(LOGS, [
      parts.map(({ name }) => name),
      parts.map(({ from }) => from),
      parts.map(({ from, limit }) => from + limit),
    ]);
    return parts.map(({ from }, index) => {
      const items = rows.filter(({ part }) => part === index + 1);
      return items[0]?.position === from && items[0].bytes ? items.map(({ bytes }) => bytes as Buffer) : [];
    });
  });
  return {
    async commit(changes, onSent) {
      const result = { now: 0, applied: [] as boolean[] };
      for (const batch of inBatches(changes)) {
        const values = commitArguments(batch, changes[0].pass);
        const parameters = values.map((_, index) => `$${index + 1}`);
        const reply = query<Receipt>(`SELECT now::float8, applied, fence FROM onceover.commit(${parameters})`, values);
        if (onSent) setImmediate(onSent);
        const [{ now, applied, fence }] = await reply;
        refuseIfFenced(JSON.parse(fence ?? "null"), changes);
        result.now = now;
        result.applied.push(...applied);
      }
      return result;
    },
    read: async (keys) => (keys.length <= FEW_KEYS ? readWithOthers(keys) : (await readAll([keys]))[0]),
    log: (name, from, limit) => logWithOthers({ name, from, limit }),
    length: (log) => number("SELECT max(position) + 1 AS number FROM onceover.logs WHERE name = $1", log),
    start: (log) =>
      number(
        "SELECT position + (bytes IS NULL)::int AS number FROM onceover.logs WHERE name = $1 ORDER BY position LIMIT 1",
        log,
      ),
    async scan(index, { after, limit, reverse }) {
      const [beyond, direction, edge] = reverse ? ["<", "DESC", "\x7f"] : [">", "ASC", ""];
      const rows = await query<{ member: string }>(
        `SELECT member FROM onceover.indexes WHERE name = $1 AND member ${beyond} $2 ORDER BY member ${direction} LIMIT $3`,
        [index, after ?? edge, limit],
      );
      return rows.map(({ member }) => member);
    },
    count: (index) => number("SELECT count(*) AS number FROM onceover.indexes WHERE name = $1", index),
    names: (space) =>
      pagesOf(async (after) => (await query<{ name: string }>(NAMES[space], [after])).map(({ name }) => name)),
    fence: async () => (await query("SELECT fence::json FROM onceover.store"))[0].fence ?? undefined,
    async setFence(fence) {
      // Under the lock that commits take, so that none is still on its way.
      await query(
        `UPDATE onceover.store SET fence = $1
          FROM (SELECT pg_advisory_xact_lock(1869505381, 1), set_config('synchronous_commit', 'on', true)) locked`,
        [JSON.stringify(fence)],
      );
    },
    async describe() {
      const [{ version, fsync, awaitsStandby }] = await query<Settings>(SETTINGS);
      const synced = fsync ? "synced on every commit" : "kept by its provider";
      return `PostgreSQL ${Math.floor(version / 10_000)}, ${synced}, ${awaitsStandby ? "a" : "no"} standby awaited`;
    },
    close: async () => close(),
  };
}

export function openPostgresStore(url: PostgresUrl): Store {
  const link = new PostgresLink(url);
  return {
    ...storeOn(link.query, () => link.close()),
    async snapshot() {
      const client = await link.use((pool) => pool.connect());
      let last: Promise<unknown> = Promise.resolve();
      // A connection takes one statement at a time.
      const query: Query = (text, values) => {
        const result = last.then(() => client.query(text, values));
        last = result;
        return result.then(({ rows }) => rows);
      };
      await query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT FROM onceover.store");
      return storeOn(query, () => client.release(true));
    },
  };
}
