import { messageOf } from "../tools/call.ts";
import type { Happening } from "./runner.ts";

/** A line of a worker's log. It names things, and never holds an input, a result, or the message of a mission's error. */
export interface LogEntry {
  time: string;
  level: "info" | "warn" | "error";
  event: string;
  worker: string;
  [detail: string]: string | number | undefined;
}

type Line = Pick<LogEntry, "level" | "event"> & Record<string, string | number | undefined>;

function lineFor(happening: Happening): Line {
  const { mission, tenant, subject: agent, epoch } = happening.record;
  const named = { event: `mission-${happening.what}`, mission, tenant, agent, epoch };
  switch (happening.what) {
    case "ended": {
      const { outcome } = happening;
      const { status, usage } = outcome;
      const notUndone = outcome.effects.filter((effect) => effect.notUndone).length || undefined;
      const level = status === "runtime-failure" ? "error" : status === "in-doubt" || notUndone ? "warn" : "info";
      // A program chooses the reason of its own failure, and could put anything in it.
      const reason = status === "runtime-failure" || status === "provider-failure" ? outcome.error.reason : undefined;
      const rows = status === "in-doubt" ? outcome.rows.map(({ id }) => id).join(" ") : undefined;
      const plan = status === "planned" ? outcome.plan.id : undefined;
      if (status === "waiting") named.event = "mission-waiting";
      return { level, ...named, status, reason, rows, plan, notUndone, ms: Math.round(happening.ms), cost: usage.cost };
    }
    case "handed-back":
      return { level: "info", ...named, reason: happening.reason };
    case "woken":
      return { level: "info", ...named, lateMs: happening.lateMs };
    case "recovered":
      return { level: "warn", ...named, deaths: happening.record.queue?.deaths?.count };
    case "stranded":
      return { level: "warn", ...named, obstacle: happening.obstacle };
  }
}

const COMPLAIN_EVERY_MS = 5000;

export class WorkerLog {
  private readonly worker: string;
  private readonly sink: ((entry: LogEntry) => void) | undefined;
  private readonly quietUntil = new Map<string, number>();

  constructor(worker: string, sink: ((entry: LogEntry) => void) | undefined) {
    this.worker = worker;
    this.sink = sink;
  }

  write({ level, event, ...details }: Line): void {
    try {
      this.sink?.({ time: new Date().toISOString(), level, event, worker: this.worker, ...details });
    } catch {
      // A broken log must not come between taking a mission and running it.
    }
  }

  note(happening: Happening): void {
    if (this.sink) this.write(lineFor(happening));
  }

  /** For a failure of the store or the queue. An outage makes every part fail many times a second. */
  complain(part: string, error: unknown): void {
    if (performance.now() < (this.quietUntil.get(part) ?? 0)) return;
    this.quietUntil.set(part, performance.now() + COMPLAIN_EVERY_MS);
    this.write({ level: "error", event: "trouble", part, message: messageOf(error) });
  }
}
