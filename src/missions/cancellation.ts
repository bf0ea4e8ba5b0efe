/** A longer delay would overflow Node's timers, which then fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A tree of abort signals, far lighter than `AbortController`: it makes one only for someone who asks. */
export class Cancellation {
  /** Why it was cancelled. Never undefined once it has been. */
  reason: unknown;
  private readonly parent: Cancellation | undefined;
  private dependents: Set<Cancellation | ((reason: unknown) => void)> | undefined;
  private controller: AbortController | undefined;

  constructor(parent?: Cancellation) {
    this.parent = parent;
    this.reason = parent?.reason;
    parent?.add(this);
  }

  private add(dependent: Cancellation | ((reason: unknown) => void)): void {
    this.dependents ??= new Set();
    this.dependents.add(dependent);
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.reason !== undefined) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  cancel(reason: unknown): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.controller?.abort(reason);
    for (const dependent of this.dependents ?? [])
      typeof dependent === "function" ? dependent(reason) : dependent.cancel(reason);
  }

  throwIfCancelled(): void {
    if (this.reason !== undefined) throw this.reason;
  }

  /** Stops listening to its parent, which would otherwise keep it alive. */
  detach(): void {
    this.parent?.dependents?.delete(this);
  }

  /** Gives what `work` gives, unless this is cancelled first. The work itself goes on. */
  race<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.reason !== undefined) reject(this.reason);
      else this.add(reject);
      work.then(
        (value) => {
          this.dependents?.delete(reject);
          resolve(value);
        },
        (error) => {
          this.dependents?.delete(reject);
          reject(error);
        },
      );
    });
  }

  sleep(ms: number): Promise<void> {
    let timer: NodeJS.Timeout;
    const elapsed = new Promise<void>((resolve) => {
      timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS));
    });
    return this.race(elapsed).finally(() => clearTimeout(timer));
  }

  /** Waits between looks at something that another host will change: briefly at first, then less often. */
  pause(looks: number): Promise<void> {
    return this.sleep(Math.min(250, 5 * 1.5 ** looks));
  }
}
