import { Stop } from "../../ledger/outcome.ts";
import type { CallRequest } from "../../lisp/protocol.ts";
import type { Clock } from "../../supervisors/clock.ts";

/** A request has no answer before `until`, unless one of `signals` comes. It stops a mission that can do nothing else. */
export class Waiting extends Stop {
  readonly until: number;
  readonly signals: readonly string[];

  constructor(until: number, signals: readonly string[]) {
    super({
      status: "waiting",
      ...(until < Infinity && { until }),
      ...(signals.length > 0 && { signal: signals[0] }),
      ...(signals.length > 1 && { signals: [...signals] }),
    });
    this.until = until;
    this.signals = signals;
  }
}

/** A turn's requests that wait, while its other branches go on. */
export class Parking {
  private readonly parked = new Map<CallRequest, { waiting: Waiting; answers: number; stopTimer?(): void }>();
  private readonly clock: Clock;
  private readonly ask: (request: CallRequest) => void;

  constructor(clock: Clock, ask: (request: CallRequest) => void) {
    this.clock = clock;
    this.ask = ask;
  }

  /** `answers` is how many the turn had been given when the request was put to the gate. */
  add(request: CallRequest, waiting: Waiting, answers: number): void {
    const leftMs = waiting.until - this.clock.wall();
    const timer = leftMs < Infinity && { stopTimer: this.clock.after(leftMs, () => this.askAgain(request)) };
    this.parked.set(request, { waiting, answers, ...timer });
  }

  /**
   * For when nothing else is going on. What has happened since a request was parked may have brought its signal, or held
   * a write that must be reviewed first, so it is asked again. If there is no such request, the turn waits.
   */
  idle(answers: number): void {
    const all = [...this.parked];
    const outdated = all.filter(([, parked]) => parked.answers < answers);
    for (const [request] of outdated) this.askAgain(request);
    if (outdated.length > 0 || all.length === 0) return;
    const waits = all.map(([, { waiting }]) => waiting);
    const until = waits.reduce((first, one) => Math.min(first, one.until), Infinity);
    throw new Waiting(until, [...new Set(waits.flatMap(({ signals }) => signals))]);
  }

  clear(): void {
    for (const { stopTimer } of this.parked.values()) stopTimer?.();
    this.parked.clear();
  }

  private askAgain(request: CallRequest): void {
    this.parked.get(request)?.stopTimer?.();
    this.parked.delete(request);
    this.ask(request);
  }
}
