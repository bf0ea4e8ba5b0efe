import { setImmediate as nextTurn } from "node:timers/promises";
import { type ConnectionOptions, DelayedError, FlowProducer, type Job, Queue, Worker } from "bullmq";
import type { JobBackend } from "../ledger/stores/server.ts";
import type { Consumer, Consumption, Handler, QueuedRequest } from "./queue.ts";

const FORMAT_VERSION = 1;
const GOODBYE_MS = 2000;
const RECONNECT_MS = 250;

type Reference = { v: number; mission: string; candidate?: number | undefined };

/** The ledger has the outcome, so BullMQ keeps nothing. */
const FORGET = { removeOnComplete: true, removeOnFail: true } as const;

const jobFor = ({ mission, id, rank, candidate, at = 0 }: QueuedRequest) => ({
  name: candidate === undefined ? "mission" : "candidate",
  data: { v: FORMAT_VERSION, mission, candidate },
  // A failed child would otherwise hold its parent back for ever.
  opts: {
    jobId: id,
    priority: rank,
    delay: Math.max(0, at - Date.now()),
    ...FORGET,
    ...(candidate !== undefined && { ignoreDependencyOnFailure: true }),
  },
});

/** The timer holds the process, since a connection that has gone silent does not, and closing would be left half done. */
function briefly(work: Promise<unknown> | undefined): Promise<unknown> {
  let timer: NodeJS.Timeout;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, GOODBYE_MS)));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Requests as BullMQ jobs. */
export class BullQueue {
  private readonly backend: JobBackend;
  private readonly link: ReturnType<JobBackend["connect"]>;
  private readonly jobs: Queue<Reference>;
  private flows: FlowProducer | undefined;
  private unsent: QueuedRequest[] = [];
  private sending: Promise<void> | undefined;

  constructor(backend: JobBackend) {
    this.backend = backend;
    this.link = backend.connect();
    const streams = { events: { maxLen: 100 } };
    this.jobs = new Queue<Reference>(backend.name, { ...this.optionsOn(this.link), streams }, this.factory);
    this.jobs.on("error", () => {});
  }

  // BullMQ's types take a backend as a parameter of every class. Only what all backends share is used here.
  private get factory(): undefined {
    return this.backend.factory as undefined;
  }

  private optionsOn({ connection }: { connection: unknown }): { connection: ConnectionOptions; prefix?: string } {
    const { prefix } = this.backend;
    return { connection: connection as ConnectionOptions, ...(prefix && { prefix }) };
  }

  add(request: QueuedRequest): void {
    this.unsent.push(request);
    this.sending ??= this.send();
  }

  /** Requests that arrive together share a round trip. */
  private async send(): Promise<void> {
    await nextTurn();
    while (this.unsent.length > 0) {
      await this.jobs.addBulk(this.unsent.splice(0, 500).map(jobFor)).catch(() => {});
    }
    this.sending = undefined;
  }

  async addFlow(parent: QueuedRequest, candidates: readonly number[]): Promise<void> {
    this.flows ??= new FlowProducer(this.optionsOn(this.link), this.factory).on("error", () => {});
    const children = candidates.map((candidate) => jobFor({ ...parent, id: `${parent.id}-${candidate}`, candidate }));
    const held = await this.jobs.getJob(parent.id);
    if (held) {
      if (!(await held.isWaitingChildren())) return;
      const under = { id: parent.id, queue: this.jobs.qualifiedName };
      for (const { name, data, opts } of children)
        if (!(await this.jobs.getJob(opts.jobId))) await this.jobs.add(name, data, { ...opts, parent: under });
      return;
    }
    const queueName = this.backend.name;
    await this.flows.add({
      ...jobFor(parent),
      queueName,
      children: children.map((child) => ({ ...child, queueName })),
    });
  }

  async release({ id }: QueuedRequest): Promise<void> {
    const parent = await this.jobs.getJob(id);
    if (!parent) return;
    // This passes over the children that are active, and one of those may be in a frozen worker.
    await parent.removeUnprocessedChildren();
    const { unprocessed = [] } = await parent.getDependencies();
    const detach = async (key: string) =>
      (await this.jobs.getJob(key.slice(key.lastIndexOf(":") + 1)))?.removeChildDependency();
    // A child that ends meanwhile has let go by itself.
    await Promise.allSettled(unprocessed.map(detach));
  }

  async consume(handler: Handler, { concurrency, leaseMs, onError }: Consumption): Promise<Consumer> {
    const inHand = new Set<Promise<unknown>>();
    const process = async (job: Job<Reference>, token?: string): Promise<void> => {
      const request = {
        mission: job.data.mission,
        candidate: job.data.candidate,
        id: job.id as string,
        rank: job.priority,
      };
      const handling = handler(request, { offers: job.attemptsStarted, stalls: job.stalledCounter }).catch(onError);
      inHand.add(handling);
      const again = await handling;
      inHand.delete(handling);
      if (!again) return;
      await job.moveToDelayed(Date.now() + again.retryMs, token);
      throw new DelayedError();
    };
    const { name, pollMs } = this.backend;
    const link = this.backend.connect();
    const options = {
      ...this.optionsOn(link),
      ...(pollMs && { drainDelay: pollMs / 1000 }),
      concurrency,
      lockDuration: leaseMs,
      stalledInterval: Math.ceil(leaseMs / 2),
      // BullMQ would fail a job at its second stall. Only the ledger can tell a poison mission from an unlucky one.
      // PostgreSQL takes no larger number.
      maxStalledCount: 2 ** 31 - 1,
      runRetryDelay: RECONNECT_MS,
    };
    const worker = new Worker<Reference>(name, process, options, this.factory);
    worker.on("error", onError);
    return {
      async stop() {
        const closed = worker.close();
        await Promise.all(inHand);
        // With the server away, BullMQ would wait for ever to report jobs that will come back as stalled in any case.
        await briefly(closed);
        // Its blocking connection is its own. If that has never been made, it would go on trying, and hold the process.
        worker.getBackend().close(true).catch(onError);
        link.close();
      },
    };
  }

  async close(): Promise<void> {
    await briefly(this.sending);
    this.unsent = [];
    void Promise.allSettled([this.jobs.close(), this.flows?.close()]);
    this.link.close();
  }
}
