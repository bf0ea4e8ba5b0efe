import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import { Actor, type Behaviour, type Self } from "../supervisors/actor.ts";
import { type Clock, guarded } from "../supervisors/clock.ts";
import type { Supervisor } from "../supervisors/supervisor.ts";

/** After this many, the next fault is the mission's outcome. */
const MOST_RESTARTS = 3;

export const SHUTDOWN = "shutdown";
export const shuttingDown = (): Stop =>
  new Stop(runtimeFailure(SHUTDOWN, "The runtime was closed. Run the mission again to resume it."));

export type MissionMessage = { type: "cancel" } | { type: "lease-lost" | "shutdown"; reason: unknown };

/** What a mission's actor owns. Each incarnation of the actor has a new one. */
export interface MissionExecutor<Result> {
  /** Rejects only for a fault of ours, and only once the writes in flight have settled. */
  run(): Promise<Result>;
  /** Starts no more calls. The first reason decides how `run` ends. */
  stop(reason: unknown): void;
}

/** What an executor is given by its actor. */
export interface ActorContext {
  /** A throw in one of its timers crashes the actor. */
  clock: Clock;
  /** False when no restart would follow, so that a fault must become an outcome. */
  mayCrash: boolean;
  send(message: MissionMessage): void;
}

/**
 * Runs one mission. A fault inside it crashes this actor alone, and its supervisor starts it again. When the tree shuts
 * down it is waited for, so that writes in flight settle before the sandboxes and the ledger go.
 */
export class MissionActor<Result> extends Actor<MissionMessage> {
  private readonly clock: Clock;
  private readonly newExecutor: (context: ActorContext) => MissionExecutor<Result>;
  private caller: { resolve(result: Result): void; reject(error: unknown): void } | undefined;
  private incarnations = 0;
  /** A cancellation or a shutdown also holds for the incarnations after the one that was told of it. */
  private stopReason: unknown;

  constructor(name: string, clock: Clock, newExecutor: (context: ActorContext) => MissionExecutor<Result>) {
    super(`mission ${name}`, (self) => this.incarnate(self));
    this.clock = clock;
    this.newExecutor = newExecutor;
  }

  run(supervisor: Supervisor): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.caller = { resolve, reject };
      if (supervisor.alive) supervisor.add(this, "transient");
      else void this.stop();
    });
  }

  /** One that is stopped before it starts, or between a crash and its restart, still owes its caller an outcome. */
  override async stop(): Promise<void> {
    await super.stop();
    if (!this.caller) return;
    this.stopReason ??= shuttingDown();
    await this.incarnate().stop?.({ kind: "stopped" });
  }

  private incarnate(self?: Self): Behaviour<MissionMessage> {
    const mayCrash = self !== undefined && this.incarnations++ < MOST_RESTARTS;
    const clock = guarded(this.clock, (fault) => executor.stop(fault ?? new Error("A timer failed.")));
    const executor = this.newExecutor({ clock, mayCrash, send: (message) => this.signal(message) });
    const receive = (messages: MissionMessage[]): void => {
      for (const message of messages) {
        const reason = message.type === "cancel" ? new Stop({ status: "cancelled" }) : message.reason;
        if (message.type !== "lease-lost") this.stopReason ??= reason;
        executor.stop(reason);
      }
    };
    if (this.stopReason !== undefined) executor.stop(this.stopReason);
    receive(this.drain());
    const running = this.watch(executor, mayCrash, self);
    return {
      receive,
      stop: () => {
        if (this.caller) executor.stop(shuttingDown());
        return running;
      },
    };
  }

  private async watch(executor: MissionExecutor<Result>, mayCrash: boolean, self: Self | undefined): Promise<void> {
    try {
      const result = await executor.run();
      this.caller?.resolve(result);
    } catch (error) {
      if (mayCrash) return self?.exit({ kind: "crashed", error });
      this.caller?.reject(error);
    }
    this.caller = undefined;
    self?.exit({ kind: "stopped" });
  }
}
