import { setMaxListeners } from "node:events";
import type { Data } from "../../data/data.ts";
import { TOOL_MISSING } from "../../engine/renames.ts";
import { withRetry } from "../../engine/retry.ts";
import { type Database, uniqueToken } from "../../ledger/database.ts";
import { type MissionRecord, missionKey, missions } from "../../ledger/missions.ts";
import { type Outcome, runtimeFailure } from "../../ledger/outcome.ts";
import type { Queueing } from "../../ledger/queueing.ts";
import { StoreError } from "../../ledger/stores/store.ts";
import type { Cancellation } from "../../supervisors/cancellation.ts";
import type { Agent } from "../../tools/agent.ts";
import { BATCH_PAUSED, endUnrun } from "../scheduler.ts";
import type { Submitted } from "../submit.ts";
import { Corrections } from "./corrections.ts";
import type { BatchSettings, RowResult } from "./options.ts";
import type { BatchProgress } from "./record.ts";
import { needsListing } from "./row-log.ts";
import { type BatchInput, type Interpreted, idsAhead, interpret, type Numbered, numbered } from "./rows.ts";
import { Scoreboard } from "./scoreboard.ts";

/** The queue, as a batch uses it. */
export interface Counter {
  database: Database;
  closing: Cancellation;
  /** What it gives to every mission. */
  context: Data | undefined;
  /** Gives the outcome of a mission that was refused. */
  submit(
    mission: string,
    args: Data,
    model: string | undefined,
    batch: Queueing["batch"],
  ): Promise<Submitted | Outcome>;
  wait(mission: string): Promise<Outcome>;
}

const DEFAULT_BATCH_CONCURRENCY = 256;
/** Results are given in order, so this many can wait behind a slow row before no more are read. */
const LOOKAHEAD = 2000;
const STORE_RETRY_MS = 500;
const FINISHED = new Set(["returned", "planned", "diverged", "cancelled"]);
/** These would fail every other row too. */
const PAUSING = new Set([
  "billing",
  "daily-quota",
  "authentication",
  "model-not-found",
  "unknown-alias",
  "malformed-alias",
  "alias-required",
  TOOL_MISSING,
]);

type Pause = NonNullable<BatchProgress["pause"]>;

function pauseIn(outcome: Outcome): Pause | undefined {
  if (outcome.status !== "provider-failure" && outcome.status !== "runtime-failure") return undefined;
  const { reason, message } = outcome.error;
  if (reason === BATCH_PAUSED) return { reason: "budget", message };
  return PAUSING.has(reason) ? { reason, message } : undefined;
}

/** One run of a batch. It keeps a window of rows in the queue, and holds nothing of a row once it is reported. */
export class Batch {
  private readonly counter: Counter;
  private readonly agent: Agent;
  private readonly settings: BatchSettings;
  private readonly board: Scoreboard;
  private corrections: Corrections | undefined;
  private readonly run = uniqueToken();
  /** The missions that have been submitted and not yet ended. */
  private readonly open = new Set<string>();
  private readonly stopping = new AbortController();
  private settingAside: Promise<unknown> | undefined;

  constructor(
    counter: Counter,
    agent: { name: string; agent: Agent },
    tenant: string | undefined,
    settings: BatchSettings,
  ) {
    const { name = agent.name, idColumn, total, onProgress } = settings;
    this.counter = counter;
    this.agent = agent.agent;
    this.settings = settings;
    this.board = new Scoreboard(counter.database, { name, tenant, agent: agent.name, idColumn, total }, onProgress);
  }

  async conduct(rows: BatchInput): Promise<BatchProgress> {
    const { board, settings, counter } = this;
    if (await needsListing(counter.database, board.progress))
      this.corrections = new Corrections(counter.database, board.progress, counter.context);
    await this.corrections?.load(() => idsAhead(rows, this.agent, settings.idColumn));
    await board.open();
    // Every row that waits to be retried listens.
    setMaxListeners(0, this.stopping.signal);
    const over = new AbortController();
    for (const signal of [settings.signal, counter.closing.signal]) {
      if (signal?.aborted) this.stop();
      signal?.addEventListener("abort", () => this.stop(), { signal: over.signal });
    }
    let isWhole = false;
    try {
      isWhole = await this.feed(rows);
    } finally {
      over.abort();
      await this.settingAside;
      await board.close(board.progress.pause ? "paused" : isWhole ? "finished" : "cancelled");
    }
    return board.progress;
  }

  private get isStopping(): boolean {
    return this.stopping.signal.aborted;
  }

  /** Gives whether every row was seen to its end. */
  private async feed(rows: BatchInput): Promise<boolean> {
    const { concurrency = DEFAULT_BATCH_CONCURRENCY, onResult } = this.settings;
    const reports: Promise<void>[] = [];
    let latest = Promise.resolve();
    let [read, inFlight] = [0, 0];
    let makeRoom: (() => void) | undefined;
    try {
      for await (const row of numbered(rows)) {
        const place = read++ % (concurrency + LOOKAHEAD);
        await reports[place];
        if (inFlight === concurrency) await new Promise<void>((resolve) => (makeRoom = resolve));
        if (this.isStopping) break;
        const ending = this.settle(row).finally(() => {
          inFlight--;
          makeRoom?.();
        });
        inFlight++;
        latest = Promise.all([ending, latest]).then(async ([result]) => void (await onResult?.(result)));
        latest.catch(() => this.stop());
        reports[place] = latest;
      }
      if (!this.isStopping) this.board.progress.total = read;
    } catch (error) {
      this.stop();
      await latest;
      throw error;
    }
    await latest;
    return !this.isStopping;
  }

  private async settle(row: Numbered): Promise<RowResult> {
    const { line } = row;
    const meant = interpret(row, this.agent, this.settings.idColumn);
    const result: RowResult =
      "error" in meant ? { line, status: "invalid", message: meant.error } : await this.take(line, meant);
    this.board.count(result);
    return result;
  }

  private async take(line: number, meant: Interpreted): Promise<RowResult> {
    let row = meant;
    try {
      row = await this.persist(() => this.asStored(meant));
      const message = await this.persist(async () => this.corrections?.admit(row));
      if (message !== undefined) return { line, id: row.id, status: "invalid", message };
    } catch (error) {
      if (this.counter.closing.reason === undefined) throw error;
      return { line, id: row.id, status: "paused" };
    }
    return this.runRow(line, row);
  }

  /** A row that was stored under the id of its former reading goes on under that id, as it was read then. */
  private async asStored(row: Interpreted): Promise<Interpreted> {
    const { formerly } = row;
    const { name, tenant } = this.board.progress;
    if (!formerly || formerly.id === row.id) return row;
    return (await this.counter.database.get(missions, missionKey(`${name}/${formerly.id}`, tenant))) ? formerly : row;
  }

  private async runRow(line: number, { id, args, formerly }: Interpreted): Promise<RowResult> {
    const { board, settings, stopping } = this;
    const mission = `${board.progress.name}/${id}`;
    const attempt = async ({ model }: { model?: string }): Promise<Outcome | Omit<RowResult, "line">> => {
      if (this.isStopping) return { status: "paused" };
      const batch = { run: this.run, line, budget: settings.budget };
      const submit = (given: Data) => this.persist(() => this.counter.submit(mission, given, model, batch));
      let submitted = await submit(args);
      if (formerly && "error" in submitted && submitted.error.reason === "mission-conflict")
        submitted = await submit(formerly.args);
      if ("status" in submitted) return { status: "invalid", message: this.refusalIn(submitted) };
      const { twin, before } = submitted;
      if (twin !== undefined) return { status: "invalid", message: `It has the same id as line ${twin}.` };
      const outcome = await this.outcomeOf(submitted.record);
      board.spend(outcome.usage);
      const isSkipped = before && FINISHED.has(before.state) && before.queue?.batch?.run !== this.run;
      return isSkipped && before.state === submitted.record.state
        ? { status: before.state as Outcome["status"], skipped: true, outcome }
        : outcome;
    };
    const last = await withRetry(attempt, { ...settings.retry, mission, signal: stopping.signal }).catch((error) => {
      if (this.counter.closing.reason === undefined) throw error;
      return { status: "paused" } as const;
    });
    if (!("usage" in last)) return { line, id, mission, ...last };
    const pause = pauseIn(last);
    if (pause) this.stop(pause);
    const isCutShort = this.isStopping && last.status === "provider-failure" && last.error.kind === "transient";
    return { line, id, mission, status: pause || isCutShort ? "paused" : last.status, outcome: last };
  }

  private refusalIn(refused: Outcome): string {
    if (!("error" in refused)) return refused.status;
    if (refused.error.reason !== "mission-conflict") return refused.error.message;
    return `Its id has been used in the batch ${this.board.progress.name} for other input. Give the row a new id, or the batch a new name.`;
  }

  private async outcomeOf({ mission }: MissionRecord): Promise<Outcome> {
    this.open.add(mission);
    try {
      if (this.isStopping) await this.setAside(mission);
      return await this.persist(() => this.counter.wait(mission));
    } finally {
      this.open.delete(mission);
    }
  }

  /** A batch outlasts an outage of its store. Submitting and waiting are both safe to repeat. */
  private async persist<T>(ask: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await ask();
      } catch (error) {
        if (!(error instanceof StoreError)) throw error;
        await this.counter.closing.sleep(STORE_RETRY_MS);
      }
    }
  }

  private stop(pause?: Pause): void {
    if (this.isStopping) return;
    this.board.progress.pause = pause;
    this.stopping.abort();
    this.settingAside = Promise.all([...this.open].map((mission) => this.setAside(mission)));
  }

  /** Takes a row out of the queue if no worker has it yet. One that cannot be taken out is simply run. */
  private async setAside(mission: string): Promise<void> {
    const { database } = this.counter;
    const loaded = await database.get(missions, missionKey(mission, this.board.progress.tenant)).catch(() => undefined);
    if (loaded?.value.state !== "queued" || loaded.value.plan !== undefined) return;
    const ending = runtimeFailure(BATCH_PAUSED, "Its batch stopped. Run the batch again to go on.");
    await endUnrun(database, loaded, ending, "interrupted").catch(() => {});
  }
}
