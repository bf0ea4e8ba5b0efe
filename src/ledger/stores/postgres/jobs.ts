import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createPostgresBackend, DEFAULT_SCHEMA, type IQueueBackend, runMigrations } from "bullmq";
import pg from "pg";
import { withoutPasswords } from "../patience.ts";
import type { JobBackend } from "../server.ts";
import { StoreError } from "../store.ts";
import { sharingCalls } from "./job-calls.ts";
import { configFor, findPrimary, isPassing, withClient } from "./primary.ts";
import { isDirect, KEPT_PLANS, keepSession, prepared, setAll } from "./session.ts";
import type { PostgresUrl } from "./url.ts";

const CONNECTIONS = 5;
const RECONNECT_MS = 200;
const POOLED_POLL_MS = 100;

const SETTINGS = [
  `search_path = ${DEFAULT_SCHEMA}`,
  // A job only points at a mission, and the sweep replaces one that is lost, so it need not wait for the disk.
  "synchronous_commit = off",
  "idle_in_transaction_session_timeout = '10s'",
  ...KEPT_PLANS,
];

/** What BullMQ takes for a pool. It follows the primary, and behind a pooler it leaves nothing in a session. */
class JobPool extends EventEmitter {
  private readonly url: PostgresUrl;
  private readonly taken = new Set<pg.PoolClient>();
  private current: Promise<pg.Pool> | undefined;
  private isEnded = false;

  constructor(url: PostgresUrl) {
    super();
    this.url = url;
  }

  /** BullMQ takes a client to check its tables, and one to listen on. It never tries the first again, so this waits. */
  async connect(): Promise<unknown> {
    for (; ; await sleep(RECONNECT_MS, undefined, { ref: false })) {
      if (this.isEnded) throw new Error("The queue was closed.");
      const client = await this.takeNow().catch(() => undefined);
      if (!client) continue;
      if (await keepSession(client, SETTINGS)) return client;
      client.release();
      const query = (text: string, values?: unknown[]): unknown =>
        /^\s*LISTEN\b/im.test(text) ? Promise.resolve({ rows: [] }) : this.query(text, values);
      return Object.assign(new EventEmitter(), { query, release() {} });
    }
  }

  readonly query = sharingCalls((text, values) => this.run(text, values));

  private async run(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    const client = await this.take();
    try {
      const isKept = await keepSession(client, SETTINGS);
      if (!isKept) await client.query(`BEGIN; ${setAll("LOCAL", SETTINGS)}`);
      const result = await (isKept ? client.query(prepared(text, values)) : client.query(text, values));
      if (!isKept) await client.query("COMMIT");
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      if (isPassing(error as Error)) this.drop();
      throw error;
    }
  }

  async end(): Promise<void> {
    this.isEnded = true;
    this.drop();
  }

  /** Hanging up on the listener too is what makes BullMQ listen again, at the new primary. */
  private drop(): void {
    this.current?.then((pool) => pool.end()).catch(() => {});
    this.current = undefined;
    for (const client of this.taken) (client as unknown as pg.Client).connection.stream.destroy();
  }

  /** A failure is reported after a pause, since BullMQ asks again at once. */
  private take(): Promise<pg.PoolClient> {
    return this.takeNow().catch((error) => sleep(RECONNECT_MS).then(() => Promise.reject(error)));
  }

  private async takeNow(): Promise<pg.PoolClient> {
    if (this.isEnded) throw new Error("The queue was closed.");
    this.current ??= findPrimary(this.url).then((server) =>
      new pg.Pool({ ...configFor(server), max: CONNECTIONS })
        .on("error", () => {})
        .on("connect", (client) => client.on("error", () => {}))
        .on("acquire", (client) => this.taken.add(client))
        .on("release", (_, client) => this.taken.delete(client)),
    );
    const { current } = this;
    let client: pg.PoolClient | undefined;
    try {
      client = await (await current).connect();
      await keepSession(client, SETTINGS);
      return client;
    } catch (error) {
      client?.release(true);
      if (this.current === current) this.drop();
      throw error;
    }
  }
}

const createBackend: JobBackend["factory"] = (queueName, options, role) => {
  const backend = createPostgresBackend(queueName, options, role);
  return Object.assign(backend, {
    // Its own way to remove a flow's children leaves their parent waiting for ever, so they are only detached from it.
    async removeUnprocessedChildren() {},
    // Its own way makes and drops two temporary tables each time, which is slow and bloats the catalog.
    async addJobs(entries) {
      const added = await backend.addFlow(
        entries.map(({ job, jobId, parentKeyOpts = {} }) => ({
          jobData: job,
          jobId,
          parentKeyOpts,
          prefix: "",
          queueName,
        })),
      );
      return added.map(([error, id]) => {
        if (error) throw error;
        return String(id);
      });
    },
  } satisfies Partial<IQueueBackend>);
};

/** Makes BullMQ's tables, if they are not there. */
export async function postgresQueue(url: PostgresUrl): Promise<JobBackend> {
  const prepare = async (client: pg.Client): Promise<boolean> => {
    await runMigrations(client as never);
    return !(await isDirect(client));
  };
  const isPooled = await findPrimary(url)
    .then((server) => withClient(server, prepare))
    .catch((error) => {
      throw new StoreError(
        `The queue in PostgreSQL at ${url.where} cannot be used: ${withoutPasswords(error, url.passwords)}`,
      );
    });
  return {
    name: "onceover",
    factory: createBackend,
    pollMs: isPooled ? POOLED_POLL_MS : undefined,
    connect() {
      const connection = new JobPool(url);
      return { connection, close: () => void connection.end() };
    },
  };
}
