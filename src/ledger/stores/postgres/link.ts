import { readFileSync } from "node:fs";
import pg from "pg";
import { packageFile } from "../../../package-file.ts";
import { Patience, RECHECK_MS, withoutPasswords } from "../patience.ts";
import { StoreError } from "../store.ts";
import { checkDurability, configFor, findPrimary, isPassing, SETTINGS, type Settings } from "./primary.ts";
import { KEPT_PLANS, keepSession, prepared } from "./session.ts";
import type { PostgresUrl } from "./url.ts";

const SCHEMA_FORMAT = 1;
/** Commits go one at a time, so the rest are for reads. */
const CONNECTIONS = 4;

export type Query = <Row extends pg.QueryResultRow>(text: string, values?: unknown[]) => Promise<Row[]>;

interface Checked {
  pool: pg.Pool;
  at: number;
}

/** Runs one statement. A commit whose wait for a standby was cancelled succeeds, with only a warning. */
async function run<Row extends pg.QueryResultRow>(pool: pg.Pool, text: string, values?: unknown[]): Promise<Row[]> {
  const client = await pool.connect();
  let failure: Error | undefined;
  const onNotice = ({ routine }: { routine?: string | undefined }): void => {
    if (routine === "SyncRepWaitForLSN") failure = new Error("A standby has not confirmed a commit.");
  };
  try {
    const statement = (await keepSession(client, KEPT_PLANS)) ? prepared(text, values) : { text, values: values ?? [] };
    const { rows } = await client.on("notice", onNotice).query<Row>(statement);
    if (failure) throw failure;
    return rows;
  } catch (error) {
    failure = error as Error;
    throw error;
  } finally {
    client.off("notice", onNotice).release(failure);
  }
}

/**
 * Connections to the primary, made on demand and checked before use. While idle they keep no process alive. Each use
 * is one statement that needs nothing from its session, so a transaction pooler can stand between.
 */
export class PostgresLink {
  private readonly url: PostgresUrl;
  private readonly patience = new Patience();
  private current: Promise<Checked> | undefined;
  private closed = false;

  constructor(url: PostgresUrl) {
    this.url = url;
  }

  /** Runs a statement, and again on a new connection if that one is lost, so it must be safe to repeat. */
  readonly query: Query = (text, values) => this.use((pool) => run(pool, text, values));

  async use<T>(work: (pool: pg.Pool) => Promise<T>): Promise<T> {
    for (;;) {
      if (this.closed) throw new StoreError("The store was closed.");
      this.current ??= this.connect();
      const connecting = this.current;
      try {
        const connection = await connecting;
        if (performance.now() - connection.at > RECHECK_MS)
          Object.assign(connection, await this.check(connection.pool));
        const result = await work(connection.pool);
        this.patience.answered();
        return result;
      } catch (thrown) {
        const error = thrown as Error;
        this.drop(connecting);
        if (error instanceof StoreError) throw error;
        const { where, passwords } = this.url;
        const said = withoutPasswords(error, passwords);
        if (!isPassing(error)) throw new StoreError(`PostgreSQL at ${where} refused: ${said}`);
        if (!(await this.patience.allowsRetry())) throw new StoreError(`Cannot reach PostgreSQL at ${where}: ${said}`);
      }
    }
  }

  close(): void {
    this.closed = true;
    if (this.current) this.drop(this.current);
  }

  private drop(connecting: Promise<Checked>): void {
    if (this.current !== connecting) return;
    this.current = undefined;
    connecting.then(({ pool }) => pool.end()).catch(() => {});
  }

  private async check(pool: pg.Pool): Promise<Checked> {
    const [settings] = await run<Settings>(pool, SETTINGS);
    checkDurability(settings, this.url);
    if (!settings.hasSchema)
      await run(pool, readFileSync(packageFile("dist/ledger/stores/postgres/schema.sql"), "utf8"));
    const [{ format }] = await run<{ format: number }>(pool, "SELECT max(format) AS format FROM onceover.store");
    if (format > SCHEMA_FORMAT)
      throw new StoreError(
        `The store's tables are in format ${format}, and this version reads ${SCHEMA_FORMAT}. Upgrade onceover.`,
      );
    return { pool, at: performance.now() };
  }

  private async connect(): Promise<Checked> {
    const pool = new pg.Pool({ ...configFor(await findPrimary(this.url)), max: CONNECTIONS });
    let checked: Checked | undefined;
    // A server that hangs up may come back with other settings.
    pool.on("error", () => checked && Object.assign(checked, { at: -Infinity }));
    pool.on("connect", (client) => client.on("error", () => {}));
    try {
      checked = await this.check(pool);
      this.patience.answered();
      return checked;
    } catch (error) {
      void pool.end();
      throw error;
    }
  }
}
