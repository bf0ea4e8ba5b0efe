import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "../engine/host.ts";
import { nextOrder, uniqueToken } from "../ledger/database.ts";
import { thisMachine } from "../ledger/owner.ts";
import { Actor } from "../supervisors/actor.ts";
import { type Supervision, Supervisor, type TreeNode } from "../supervisors/supervisor.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { ClusterApi, type Depth } from "./cluster-api.ts";
import { serveEndpoints } from "./endpoints.ts";
import type { Listener, StreamedEvent } from "./event-feed.ts";
import { beat, forgetDeadWorkers, signOff, type WorkerStatus } from "./heartbeat.ts";
import { MemoryQueue } from "./memory-queue.ts";
import { Metrics } from "./metrics.ts";
import { oldestWaiting } from "./oldest.ts";
import { periodic } from "./periodic.ts";
import { checkWhole, DEFAULT_CONCURRENCY, type Queue, WAKE_AHEAD_MS } from "./queue.ts";
import type { QueueClient } from "./queue-client.ts";
import { Rescuer } from "./rescue.ts";
import { retention } from "./retention.ts";
import { Runner } from "./runner.ts";
import type { Schedule, Ticker, TickListener } from "./schedules/ticker.ts";
import { publishSecrets } from "./secrets.ts";
import { sharedThrottle } from "./shared-throttle.ts";
import { Sweeper } from "./sweep.ts";
import { type LogEntry, WorkerLog } from "./worker-log.ts";

export interface WorkerOptions {
  /** The most missions that it runs at once. */
  concurrency?: number | undefined;
  /** Serves `/healthz`, `/readyz` and `/metrics`. 0 takes any free port. */
  healthPort?: number | undefined;
  /** Loopback, unless given. */
  healthHost?: string | undefined;
  /** On closing, how long its missions may go on before they are handed back. */
  drainMs?: number | undefined;
  /** Also runs missions that were begun under other signatures or preludes. */
  adopt?: boolean | undefined;
  log?: ((entry: LogEntry) => void) | undefined;
}

const OPTIONS = ["concurrency", "healthPort", "healthHost", "drainMs", "adopt", "log"];

/** A worker outlasts any outage of its store. */
const SUPERVISION: Supervision = {
  intensity: { restarts: Infinity, withinMs: 10_000 },
  backoff: { firstMs: 100, mostMs: 2000 },
};

const PROBE_MS = 2000;

/** Leaves out the actor of each running mission, of which there can be thousands. */
const withoutMissions = (tree: TreeNode[]): TreeNode[] =>
  tree.map((node) => ({ ...node, children: node.name === "missions" ? [] : withoutMissions(node.children) }));

/** Takes missions from the queue and runs them, as a branch of its runtime's supervision tree. */
export class Worker {
  readonly id = `${hostname().slice(0, 40)}-${process.pid}-${uniqueToken().slice(-6)}`;
  /** The port that its health checks are served on. */
  healthPort: number | undefined;
  private readonly host: Host;
  private readonly root: Supervisor;
  private readonly queueClient: QueueClient;
  private readonly options: WorkerOptions & { concurrency: number };
  private readonly queue: Queue;
  private readonly runner: Runner;
  private readonly rescuer: Rescuer;
  private readonly sweeper: Sweeper;
  private readonly metrics = new Metrics();
  private readonly supervisor = new Supervisor("worker", SUPERVISION);
  private readonly born = { order: nextOrder(), startedAt: Date.now() };
  private readonly log: WorkerLog;
  private state: WorkerStatus["state"] = "running";
  private readonly listener: Listener = {
    events: (events) => this.hear(events),
    resumed: () => this.runner.allowForOutage(),
  };

  constructor(host: Host, root: Supervisor, queueClient: QueueClient, options: WorkerOptions) {
    refuseUnknownOptions("A worker", options, OPTIONS);
    const { concurrency = DEFAULT_CONCURRENCY, healthPort = 0, drainMs = 0, adopt } = options;
    checkWhole("concurrency", concurrency, 1, 100_000);
    checkWhole("healthPort", healthPort, 0, 65_535);
    checkWhole("drainMs", drainMs, 0, 86_400_000);
    this.host = host;
    this.root = root;
    this.log = new WorkerLog(this.id, options.log);
    this.queueClient = queueClient;
    this.options = { ...options, concurrency };
    this.queue = queueClient.queue ?? new MemoryQueue();
    this.runner = new Runner(host, this.queue, {
      adopt,
      observe: (happening) => {
        this.metrics.count(happening);
        this.log.note(happening);
        if (!queueClient.queue) queueClient.feed.nudge();
      },
    });
    this.rescuer = new Rescuer(host, this.runner.handle, { concurrency, adopt });
    this.sweeper = new Sweeper(host, this.queue, this.runner.coordinator);
  }

  /** Rejects if the store cannot be used or the port is taken, and then leaves nothing running. */
  async start(schedules: ReadonlyMap<string, Schedule>): Promise<this> {
    const { host, queueClient, supervisor, sweeper } = this;
    host.sandboxes.warm();
    host.aliases.throttle ??= sharedThrottle(host.database, host.limits.leaseMs);
    const tickers = await this.tickersFor(schedules);
    let server: Server | undefined;
    try {
      await Promise.all(tickers.map((ticker) => ticker.register()));
      await queueClient.feed.follow(this.listener);
      await Promise.all([
        queueClient.queue?.load(),
        forgetDeadWorkers(host.database),
        publishSecrets(host.database, host.secrets),
      ]);
      // With a folder, the whole line is read before any of it is run, so that priorities hold.
      if (!queueClient.queue) for (const state of ["queued", "interrupted", "in-doubt"]) await sweeper.sweepAll(state);
      await sweeper.sweepAll("running");
      await beat(host.database, this.status);
      server = await this.serve();
      this.root.add(supervisor, "transient");
    } catch (error) {
      await this.leave(server);
      throw error;
    }
    // They stop in reverse, so the worker is seen and answers probes until its last mission is handed back.
    const repeated = (name: string, task: () => Promise<void>): Actor<never> =>
      periodic(name, sweeper.everyMs, task, (error) => this.log.complain(name, error));
    const actors = [
      new Actor("presence", () => ({ receive() {}, stop: () => this.leave(server) })),
      repeated("heartbeat", () => beat(host.database, this.status)),
      repeated("sweeper", () => sweeper.takeTurn()),
      repeated("rescuer", () => this.rescuer.rescueAll()),
      periodic(
        "waker",
        WAKE_AHEAD_MS / 2,
        () => sweeper.wakeSoon(),
        (error) => this.log.complain("waker", error),
      ),
      ...retention(host, (error) => this.log.complain("retention", error)),
      this.consumer(),
      ...tickers.map((ticker) => ticker.actor()),
    ];
    for (const actor of actors) supervisor.add(actor, "permanent");
    this.log.write({
      level: "info",
      event: "worker-started",
      concurrency: this.options.concurrency,
      healthPort: this.healthPort,
    });
    return this;
  }

  get status(): WorkerStatus {
    return {
      id: this.id,
      ...this.born,
      host: hostname(),
      machine: thisMachine(),
      pid: process.pid,
      state: this.state,
      concurrency: this.options.concurrency,
      active: this.runner.active,
      ended: { ...this.metrics.ended },
      rssBytes: process.memoryUsage.rss(),
      tree: withoutMissions(this.root.tree),
      leaseMs: this.host.limits.leaseMs,
    };
  }

  /** Takes no more missions, lets dispatched writes settle, and hands its missions back. The runtime stays open. */
  close(): Promise<void> {
    return this.supervisor.stop();
  }

  private async tickersFor(schedules: ReadonlyMap<string, Schedule>): Promise<Ticker[]> {
    if (schedules.size === 0) return [];
    const { Ticker } = await import("./schedules/ticker.ts");
    const listener: TickListener = {
      ticked: (schedule, state, started) => {
        this.metrics.tick(schedule, state);
        this.log.write({
          level: state === "started" ? "info" : "warn",
          event: `tick-${state}`,
          schedule,
          mission: started?.mission,
        });
        if (started) this.queueClient.offer(started);
      },
      failed: (error) => this.log.complain("schedules", error),
    };
    return [...schedules].map(([name, schedule]) => new Ticker(this.host, name, schedule, listener));
  }

  private hear(events: readonly StreamedEvent[]): void {
    this.runner.coordinator?.hear(events);
    const promising = events.filter((event) => {
      if (event.type === "picked" || event.type === "undo-requested") return true;
      if (event.type === "mission" && event.until !== undefined) return event.until < Date.now() + WAKE_AHEAD_MS;
      if (event.type === "plan") return event.state !== "pending";
      if (event.type === "write") return event.state !== "in-doubt";
      // On Redis, whoever queues a mission in any other way adds its job.
      return !this.queueClient.queue && event.type === "mission" && ["queued", "interrupted"].includes(event.state);
    });
    if (promising.length > 0) this.sweeper.notice(promising).catch((error) => this.log.complain("sweeper", error));
  }

  private consumer(): Actor<never> {
    const { concurrency, drainMs = 0 } = this.options;
    const onError = (error: unknown): void => this.log.complain("consumer", error);
    return new Actor("consumer", (self) => {
      const consuming = this.queue.consume(this.rescuer.handle, {
        concurrency,
        leaseMs: this.host.limits.leaseMs,
        onError,
      });
      consuming.catch((error) => self.exit({ kind: "crashed", error }));
      return {
        receive() {},
        stop: async (exit) => {
          if (exit.kind !== "stopped") return;
          this.state = "stopping";
          this.log.write({ level: "info", event: "worker-stopping", active: this.runner.active });
          const stopped = Promise.all([(await consuming).stop(), this.rescuer.stop()]);
          if (drainMs > 0) await Promise.race([stopped, sleep(drainMs, undefined, { ref: false })]);
          this.runner.handBack();
          await stopped;
        },
      };
    });
  }

  private async serve(): Promise<Server | undefined> {
    const { healthPort, healthHost = "127.0.0.1" } = this.options;
    if (healthPort === undefined) return undefined;
    const depth = (): Promise<Depth | undefined> => this.briefly(new ClusterApi(this.host.database).depth());
    const server = await serveEndpoints(healthPort, healthHost, {
      unready: async () => (this.state === "stopping" ? "stopping" : (await depth()) ? undefined : "store-unavailable"),
      metrics: async () => {
        const stored = await Promise.all([depth(), this.briefly(oldestWaiting(this.host.database))]);
        return this.metrics.render(this.status, ...stored);
      },
    });
    this.host.access.watchers?.add(this.metrics.countRun);
    this.healthPort = (server.address() as AddressInfo).port;
    return server;
  }

  /** For what is not worth waiting out an outage of the store for. */
  private briefly<T>(work: Promise<T>): Promise<T | undefined> {
    return Promise.race([work.catch(() => undefined), sleep(PROBE_MS, undefined, { ref: false })]);
  }

  private async leave(server: Server | undefined): Promise<void> {
    this.queueClient.feed.unfollow(this.listener);
    this.host.access.watchers?.delete(this.metrics.countRun);
    this.runner.handBack();
    await this.briefly(signOff(this.host.database, this.status));
    server?.close().closeAllConnections();
    if (this.state === "stopping") this.log.write({ level: "info", event: "worker-stopped" });
  }
}
