import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { unpackSettled } from "../data/pack.ts";
import { launch } from "../sandbox/launch.ts";
import {
  type Alert,
  type Command,
  type Interrupt,
  OUT_OF_MEMORY_EXIT,
  type Report,
  type Settings,
  WIRE_FD,
} from "../sandbox/messages.ts";
import { Wire } from "../sandbox/wire.ts";
import { Actor, type Behaviour, type Self } from "../supervisors/actor.ts";

const SELF_INFLICTED = new Set(["SIGABRT", "SIGTRAP", "SIGILL", "SIGSEGV", "SIGBUS"]);

/** Why a sandbox's process is gone. `killed` is from outside, by an operator or by a system that is short of memory. */
export type Death = { cause: "overrun"; scope: number } | { cause: "memory" | "killed" | "other" };

export interface SandboxEvents {
  reported(reports: Report[]): void;
  /** One step of this scope has held the thread for a while. */
  busy(scope: number): void;
  died(death: Death): void;
}

/** Owns one child process at a time, and relays commands to its thread. */
export class SandboxActor extends Actor<Command> {
  pid: number | undefined;
  /** Whether the process has started serving. */
  ready = false;
  private handles: { ref(): unknown; unref(): unknown }[] = [];
  private awaited = false;
  private process: ChildProcess | undefined;

  constructor(name: string, settings: Settings, events: SandboxEvents) {
    super(name, (self) => this.spawn(self, settings, events));
  }

  /** A sandbox keeps the host alive only while someone waits for it. */
  keepAlive(awaited: boolean): void {
    this.awaited = awaited;
    for (const handle of this.handles) awaited ? handle.ref() : handle.unref();
  }

  /** Ends the step of a scope that nobody waits for any longer, if the thread is still running it. */
  interrupt(scope: number): void {
    this.process?.send({ interrupt: scope } satisfies Interrupt, () => {});
  }

  private spawn(self: Self, settings: Settings, events: SandboxEvents): Behaviour<Command> {
    const child = launch(settings);
    this.process = child;
    let death: Death = { cause: "other" };
    let stderr = "";
    const exited = new Promise<void>((resolve) => {
      child.on("error", (error) => resolve(self.exit({ kind: "crashed", error })));
      child.on("close", (code, signal) => {
        const isOwnDoing = code === OUT_OF_MEMORY_EXIT || SELF_INFLICTED.has(signal ?? "");
        if (this.ready && isOwnDoing) death = { cause: "memory" };
        const isExpected = death.cause !== "other";
        if (this.ready && !isExpected) death = { cause: "killed" };
        const error = new Error(`its process ended with ${signal ?? `exit code ${code}`}. ${stderr.trim()}`.trim());
        // A program that kills its sandbox must not be able to use up the restarts that everyone shares.
        resolve(self.exit(isExpected ? { kind: "recycled" } : { kind: "crashed", error }));
      });
    });
    const socket = child.stdio[WIRE_FD] as Socket;
    child.stderr?.on("data", (text) => {
      stderr = (stderr + text).slice(0, 500);
    });
    child.on("message", (alert: Alert) => {
      if ("busy" in alert) events.busy(alert.busy);
      else death = { cause: "overrun", scope: alert.overrun };
    });
    // A broken socket means a dead process, which "close" reports.
    socket.on("error", () => {});
    const receive = (reports: Report[]): void => {
      this.ready = true;
      events.reported(reports);
    };
    const wire = new Wire<Command, Report>(socket, receive, unpackSettled);
    child.channel?.unref();
    (child.stderr as Socket).unref();
    [this.pid, this.ready, this.handles] = [child.pid, false, [child, socket]];
    this.keepAlive(this.awaited);
    return {
      receive: (commands) => wire.send(commands),
      stop: async () => {
        // "close" waits for the pipes too. With nothing else to do, Node would exit before it came.
        this.handles = [];
        for (const handle of [child, socket, child.stderr as Socket]) handle.ref();
        child.kill("SIGKILL");
        await exited;
        [this.pid, this.ready] = [undefined, false];
        this.drain();
        events.died(death);
      },
    };
  }
}
