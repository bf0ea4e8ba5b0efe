import { setTimeout as sleep } from "node:timers/promises";
import type { Counter } from "../cluster/batches/batch.ts";
import { BATCH_SETTINGS, type BatchSettings, checkSettings } from "../cluster/batches/options.ts";
import type { BatchProgress } from "../cluster/batches/record.ts";
import type { BatchInput } from "../cluster/batches/rows.ts";
import type { StreamedEvent } from "../cluster/event-feed.ts";
import { type EventOptions, streamEvents } from "../cluster/event-stream.ts";
import type { InlineWorker } from "../cluster/inline-worker.ts";
import { checkWhole, MOST_PRIORITY } from "../cluster/queue.ts";
import { QueueClient, type WaitOptions } from "../cluster/queue-client.ts";
import { publishedSecrets } from "../cluster/secrets.ts";
import { SignalError, type SignalStatus, storeSignal } from "../cluster/signals.ts";
import type { Submission, Submitted } from "../cluster/submit.ts";
import type { Worker, WorkerOptions } from "../cluster/worker.ts";
import { toData } from "../data/convert.ts";
import { type Data, type DataMap, isDataMap } from "../data/data.ts";
import { instantMs, LATEST_TIME } from "../data/time.ts";
import type { MissionRequest } from "../engine/admission.ts";
import { endingOf } from "../engine/ending.ts";
import { fingerprintOf } from "../engine/fingerprint.ts";
import type { Host } from "../engine/host.ts";
import { DEFAULT_LIMITS, type Limits, withLimits } from "../engine/limits.ts";
import { checkInput } from "../engine/loop/agents.ts";
import type { Database } from "../ledger/database.ts";
import { missionKey } from "../ledger/missions.ts";
import { noUsage, type Outcome, Stop, subjectFailure } from "../ledger/outcome.ts";
import type { Queueing } from "../ledger/queueing.ts";
import { StoreError } from "../ledger/stores/store.ts";
import type { Id } from "../ledger/typed-id.ts";
import type { Supervisor } from "../supervisors/supervisor.ts";
import type { Agent } from "../tools/agent.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { InputAnd, ResultOf } from "./agent-types.ts";
import type { Started } from "./host.ts";
import { MissionError } from "./mission-error.ts";
import { checkName, RUN_OPTIONS, type RunOptions, requestFor } from "./options.ts";

export interface SubmitOptions extends Omit<RunOptions, "signal" | "onProgress"> {
  /** Lower runs first. From -1000 to 1000, and 0 unless given. */
  priority?: number | undefined;
  /** It waits until then. A string is an ISO 8601 time with an offset. */
  runAt?: Date | string | undefined;
}

export interface SignalOptions {
  /** A second signal with this name and id is not stored. */
  id?: string | undefined;
  /** Who is recorded as having sent it. */
  by?: string | undefined;
  tenant?: string | undefined;
}

const MOST_SIGNAL_BYTES = 2 ** 20;

function timeOf(runAt: SubmitOptions["runAt"]): number | undefined {
  if (runAt === undefined) return undefined;
  const time = typeof runAt === "string" ? instantMs(runAt) : runAt instanceof Date ? runAt.getTime() : undefined;
  if (time !== undefined && time <= LATEST_TIME) return time;
  throw new TypeError('runAt must be a Date, or an ISO 8601 time with an offset, such as "2030-01-31T09:00:00Z".');
}

export interface BatchOptions extends BatchSettings, Omit<SubmitOptions, "mission"> {}

/** Behind missions that someone is waiting for. */
const BATCH_PRIORITY = 10;
const BATCH_GOODBYE_MS = 2000;

/** A function or a signal cannot travel to a worker. */
const SUBMIT_OPTIONS = [
  ...RUN_OPTIONS.filter((name) => name !== "signal" && !/^on[A-Z]/.test(name)),
  "priority",
  "runAt",
];

/** Handing missions to workers, and hearing what came of them. It needs no tools. */
export class QueueApi<Agents = Record<string, Agent>> {
  protected readonly queueClient: QueueClient;
  private readonly limits: Limits;
  private readonly secrets: () => Promise<string[]>;

  constructor(database: Database, location: string, limits = DEFAULT_LIMITS) {
    this.queueClient = new QueueClient(database, location);
    this.limits = limits;
    this.secrets = publishedSecrets(database);
  }

  /** Hands a mission to the workers. Once this resolves it is stored, and will be run. */
  async submit<Name extends keyof Agents & string>(
    agent: Name,
    ...given: InputAnd<Agents[Name], SubmitOptions>
  ): Promise<{ mission: Id<ResultOf<Agents[Name]>> }> {
    const [args = {}, options = {}] = given;
    return { mission: (await this.enqueue(agent, args, options)).record.mission };
  }

  async wait<Result = Data>(mission: Id<Result>, options: WaitOptions = {}): Promise<Outcome<Result>> {
    if (typeof mission !== "string") throw new TypeError("wait takes the `mission` that submit gave.");
    return this.queueClient.wait(mission, options) as Promise<Outcome<Result>>;
  }

  /** Nil is how a program learns of a timeout, so a signal with no data gives it `true`. */
  async signal(
    mission: string,
    name: string,
    data: unknown = true,
    options: SignalOptions = {},
  ): Promise<{ status: SignalStatus }> {
    refuseUnknownOptions("signal", options, ["id", "tenant", "by"]);
    const { id, tenant, by } = options;
    checkName("mission", mission ?? "");
    checkName("A signal's name", name ?? "");
    checkName("A signal's id", id);
    checkName("by", by);
    checkName("tenant", tenant);
    const signal = { name, id, by, data: toData(data, Math.min(MOST_SIGNAL_BYTES, this.limits.valueBytes)) ?? true };
    const stored = await storeSignal(this.queueClient.database, missionKey(mission, tenant), signal);
    if (!stored) throw new SignalError(`There is no mission ${mission}${tenant ? ` of the tenant ${tenant}` : ""}.`);
    if (stored.woken) this.queueClient.offer(stored.woken.value);
    return { status: stored.status };
  }

  events(options?: EventOptions): AsyncGenerator<StreamedEvent, void> {
    return streamEvents(this.queueClient, this.limits.leaseMs, options);
  }

  close(): Promise<void> {
    return this.queueClient.close();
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
    const runAt = timeOf(options.runAt);
    const { valueBytes } = withLimits(this.limits, options.limits);
    const request = requestFor({ agent, args: {} }, options, SUBMIT_OPTIONS);
    if (request.compare) throw new TypeError("candidates.compare is a function, which cannot be sent to a worker.");
    try {
      const input = toData(args, valueBytes);
      if (!isDataMap(input)) throw new Stop(subjectFailure("invalid-input", `The input of ${agent} must be a map.`));
      request.job.args = input;
      return await this.queueClient.submit({
        request,
        queue: { priority, batch },
        runAt,
        ...(await this.vet(agent, request)),
      });
    } catch (error) {
      if (error instanceof StoreError) throw error;
      throw new MissionError({ ...endingOf(error), mission: request.mission, usage: noUsage(), effects: [] });
    }
  }

  /** With no agents of its own, it leaves the checking to the worker. */
  protected async vet(_agent: string, _order: MissionRequest): Promise<Partial<Submission>> {
    return { secrets: await this.secrets() };
  }
}

/** A runtime has the agents, so it can check what it submits, and do the work itself. */
export class RuntimeQueueApi extends QueueApi {
  private readonly host: Host;
  private readonly root: Supervisor;
  private readonly schedules: Started["schedules"];
  private readonly workers = new Set<Promise<Worker>>();
  private readonly batches = new Set<Promise<unknown>>();
  private inlineWorker: Promise<InlineWorker> | undefined;

  constructor({ host, root, schedules }: Started, location: string) {
    super(host.database, location, host.limits);
    this.host = host;
    this.root = root;
    this.schedules = schedules;
  }

  override async wait<Result = Data>(mission: Id<Result>, options: WaitOptions = {}): Promise<Outcome<Result>> {
    const inlineWorker = await this.ownInlineWorker();
    const wait = (): Promise<Outcome<Result>> => super.wait(mission, options);
    return inlineWorker ? inlineWorker.during(missionKey(mission, options.tenant), wait) : wait();
  }

  async worker(options: WorkerOptions = {}): Promise<Worker> {
    this.queueClient.closing.throwIfCancelled();
    const starting = import("../cluster/worker.ts").then(({ Worker }) =>
      new Worker(this.host, this.root, this.queueClient, options).start(this.schedules),
    );
    this.workers.add(starting);
    return starting;
  }

  async batch(
    agent: { name: string; agent: Agent },
    rows: BatchInput,
    options: BatchOptions = {},
  ): Promise<BatchProgress> {
    const { Batch } = await import("../cluster/batches/batch.ts");
    refuseUnknownOptions("A batch", options, [
      ...BATCH_SETTINGS,
      ...SUBMIT_OPTIONS.filter((name) => name !== "mission"),
    ]);
    checkSettings(options);
    if (typeof rows !== "object" || rows === null)
      throw new TypeError("A batch's rows are an array, or another iterable.");
    const { tenant, priority = BATCH_PRIORITY } = options;
    const common = Object.fromEntries(Object.entries(options).filter(([name]) => SUBMIT_OPTIONS.includes(name)));
    const { database, closing } = this.queueClient;
    const counter: Counter = {
      database,
      closing,
      context: toData(options.context ?? null),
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
    this.queueClient.hangUp();
    const closing = [...this.workers].map(async (worker) => (await worker).close());
    // A batch takes its queued rows back, but may be stuck on its input or on its listener.
    const batches = Promise.race([
      Promise.allSettled(this.batches),
      sleep(BATCH_GOODBYE_MS, undefined, { ref: false }),
    ]);
    await Promise.allSettled([...closing, batches, this.inlineWorker?.then((inlineWorker) => inlineWorker.stop())]);
    await super.close();
  }

  protected override async enqueue(...asked: Parameters<QueueApi["enqueue"]>): Promise<Submitted> {
    const submitted = await super.enqueue(...asked);
    (await this.ownInlineWorker())?.submitted(submitted.record.id);
    return submitted;
  }

  protected override async vet(name: string, { job }: MissionRequest): Promise<Partial<Submission>> {
    const agent = this.host.grants.callables.get(name);
    if (agent?.kind !== "agent") return {};
    const input = await checkInput({ name, agent, args: job.args as DataMap });
    if ("status" in input) throw new Stop(input);
    return { secrets: this.host.secrets, fingerprint: fingerprintOf(this.host, job) };
  }

  private ownInlineWorker(): Promise<InlineWorker> | undefined {
    const { queue, feed, closing } = this.queueClient;
    if (queue || closing.reason !== undefined) return undefined;
    this.inlineWorker ??= import("../cluster/inline-worker.ts").then(
      ({ InlineWorker }) => new InlineWorker(this.host, feed),
    );
    return this.inlineWorker;
  }
}
