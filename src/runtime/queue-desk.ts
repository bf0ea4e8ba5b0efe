import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../callables/agent.ts";
import { refuseUnknownOptions } from "../callables/descriptor.ts";
import { toData } from "../data/convert.ts";
import { type DataMap, isDataMap } from "../data/data.ts";
import type { Database } from "../ledger/database.ts";
import { missionKey } from "../ledger/missions.ts";
import { noUsage, type Outcome, Stop, subjectFailure } from "../ledger/outcome.ts";
import type { Queueing } from "../ledger/queueing.ts";
import { StoreError } from "../ledger/stores/store.ts";
import { fingerprintOf } from "../lifecycle/fingerprint.ts";
import type { Order } from "../missions/admission.ts";
import { checkInput } from "../missions/agents.ts";
import { endingOf } from "../missions/ending.ts";
import type { Host } from "../missions/frame.ts";
import { DEFAULT_LIMITS, type Limits, withLimits } from "../missions/limits.ts";
import type { Counter } from "../queues/batches/batch.ts";
import { BATCH_SETTINGS, type BatchSettings, checkSettings } from "../queues/batches/options.ts";
import type { BatchProgress } from "../queues/batches/record.ts";
import type { Rows } from "../queues/batches/rows.ts";
import type { StreamedEvent } from "../queues/event-feed.ts";
import { type EventOptions, streamEvents } from "../queues/event-stream.ts";
import { Exchange, type WaitOptions } from "../queues/exchange.ts";
import { checkWhole, MOST_PRIORITY } from "../queues/queue.ts";
import { publishedSecrets } from "../queues/secrets.ts";
import type { StandIn } from "../queues/stand-in.ts";
import type { Submission, Submitted } from "../queues/submit.ts";
import type { Worker, WorkerOptions } from "../queues/worker.ts";
import type { Supervisor } from "../supervisors/supervisor.ts";
import { MissionError } from "./mission-error.ts";
import { checkName, orderFor, RUN_OPTIONS, type RunOptions } from "./options.ts";

export interface SubmitOptions extends Omit<RunOptions, "signal" | "onProgress"> {
  /** Lower runs first. From -1000 to 1000, and 0 unless given. */
  priority?: number | undefined;
}

export interface BatchOptions extends BatchSettings, Omit<SubmitOptions, "mission"> {}

/** Behind missions that someone is waiting for. */
const BATCH_PRIORITY = 10;
const BATCH_GOODBYE_MS = 2000;

/** A function or a signal cannot travel to a worker. */
const SUBMIT_OPTIONS = [...RUN_OPTIONS.filter((name) => name !== "signal" && !/^on[A-Z]/.test(name)), "priority"];

/** Handing missions to workers, and hearing what came of them. It needs no tools. */
export class QueueDesk {
  protected readonly exchange: Exchange;
  private readonly limits: Limits;
  private readonly secrets: () => Promise<string[]>;

  constructor(database: Database, location: string, limits = DEFAULT_LIMITS) {
    this.exchange = new Exchange(database, location);
    this.limits = limits;
    this.secrets = publishedSecrets(database);
  }

  async submit(agent: string, args: unknown = {}, options: SubmitOptions = {}): Promise<{ mission: string }> {
    return { mission: (await this.enqueue(agent, args, options)).record.mission };
  }

  async wait(mission: string, options: WaitOptions = {}): Promise<Outcome> {
    if (typeof mission !== "string") throw new TypeError("wait takes the `mission` that submit gave.");
    return this.exchange.wait(mission, options);
  }

  events(options?: EventOptions): AsyncGenerator<StreamedEvent, void> {
    return streamEvents(this.exchange.feed, this.exchange.closing, options);
  }

  close(): Promise<void> {
    return this.exchange.close();
  }

  /** Throws a `MissionError` for a mission that is refused, and then nothing is stored. */
  protected async enqueue(
    agent: string,
    args: unknown,
    options: SubmitOptions,
    batch?: Queueing["batch"],
  ): Promise<Submitted> {
    if (typeof agent !== "string") throw new TypeError("submit takes the name of an agent that the workers have.");
    checkName("An agent's name", agent);
    const { priority = 0 } = options;
    checkWhole("priority", priority, -MOST_PRIORITY, MOST_PRIORITY);
    const { valueBytes } = withLimits(this.limits, options.limits);
    const order = orderFor({ agent, args: {} }, options, SUBMIT_OPTIONS);
    if (order.compare) throw new TypeError("candidates.compare is a function, which cannot be sent to a worker.");
    try {
      const input = toData(args, valueBytes);
      if (!isDataMap(input)) throw new Stop(subjectFailure("invalid-input", `The input of ${agent} must be a map.`));
      order.job.args = input;
      return await this.exchange.submit({ order, queue: { priority, batch }, ...(await this.vet(agent, order)) });
    } catch (error) {
      if (error instanceof StoreError) throw error;
      throw new MissionError({ ...endingOf(error), mission: order.mission, usage: noUsage(), effects: [] });
    }
  }

  /** With no agents of its own, it leaves the checking to the worker. */
  protected async vet(_agent: string, _order: Order): Promise<Partial<Submission>> {
    return { secrets: await this.secrets() };
  }
}

/** A runtime has the agents, so it can check what it submits, and do the work itself. */
export class RuntimeQueueDesk extends QueueDesk {
  private readonly host: Host;
  private readonly root: Supervisor;
  private readonly workers = new Set<Promise<Worker>>();
  private readonly batches = new Set<Promise<unknown>>();
  private standIn: Promise<StandIn> | undefined;

  constructor(host: Host, root: Supervisor, location: string) {
    super(host.database, location, host.limits);
    this.host = host;
    this.root = root;
  }

  override async wait(mission: string, options: WaitOptions = {}): Promise<Outcome> {
    const standIn = await this.ownStandIn();
    const wait = (): Promise<Outcome> => super.wait(mission, options);
    return standIn ? standIn.during(missionKey(mission, options.tenant), wait) : wait();
  }

  async worker(options: WorkerOptions = {}): Promise<Worker> {
    this.exchange.closing.throwIfCancelled();
    const starting = import("../queues/worker.ts").then(({ Worker }) =>
      new Worker(this.host, this.root, this.exchange, options).start(),
    );
    this.workers.add(starting);
    return starting;
  }

  async batch(agent: { name: string; agent: Agent }, rows: Rows, options: BatchOptions = {}): Promise<BatchProgress> {
    const { Batch } = await import("../queues/batches/batch.ts");
    refuseUnknownOptions("A batch", options, [
      ...BATCH_SETTINGS,
      ...SUBMIT_OPTIONS.filter((name) => name !== "mission"),
    ]);
    checkSettings(options);
    if (typeof rows !== "object" || rows === null)
      throw new TypeError("A batch's rows are an array, or another iterable.");
    const { tenant, priority = BATCH_PRIORITY } = options;
    const common = Object.fromEntries(Object.entries(options).filter(([name]) => SUBMIT_OPTIONS.includes(name)));
    const { database, closing } = this.exchange;
    const counter: Counter = {
      database,
      closing,
      submit: (mission, args, model = options.model, batch) =>
        this.enqueue(agent.name, args, { ...common, mission, model, priority }, batch).catch((error) =>
          error instanceof MissionError ? error.outcome : Promise.reject(error),
        ),
      wait: (mission) => this.wait(mission, { tenant }),
    };
    const total = options.total ?? (Array.isArray(rows) ? rows.length : undefined);
    const running = new Batch(counter, agent, tenant, { ...options, total }).conduct(rows);
    this.batches.add(running);
    return running.finally(() => this.batches.delete(running));
  }

  override async close(): Promise<void> {
    this.exchange.hangUp();
    const closing = [...this.workers].map(async (worker) => (await worker).close());
    // A batch takes its queued rows back, but may be stuck on its input or on its listener.
    const batches = Promise.race([
      Promise.allSettled(this.batches),
      sleep(BATCH_GOODBYE_MS, undefined, { ref: false }),
    ]);
    await Promise.allSettled([...closing, batches, this.standIn?.then((standIn) => standIn.stop())]);
    await super.close();
  }

  protected override async enqueue(...asked: Parameters<QueueDesk["enqueue"]>): Promise<Submitted> {
    const submitted = await super.enqueue(...asked);
    (await this.ownStandIn())?.submitted(submitted.record.id);
    return submitted;
  }

  protected override async vet(name: string, { job }: Order): Promise<Partial<Submission>> {
    const agent = this.host.grants.callables.get(name);
    if (agent?.kind !== "agent") return {};
    const input = await checkInput({ name, agent, args: job.args as DataMap });
    if ("status" in input) throw new Stop(input);
    return { secrets: this.host.secrets, fingerprint: fingerprintOf(this.host, job) };
  }

  private ownStandIn(): Promise<StandIn> | undefined {
    const { queue, feed, closing } = this.exchange;
    if (queue || closing.reason !== undefined) return undefined;
    this.standIn ??= import("../queues/stand-in.ts").then(({ StandIn }) => new StandIn(this.host, feed));
    return this.standIn;
  }
}
