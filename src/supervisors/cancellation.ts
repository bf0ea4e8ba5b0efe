import { setMaxListeners } from "node:events";
import { LONGEST_TIMER_MS } from "./clock.ts";

/** A tree of abort signals, far lighter than `AbortController`: it makes one only for someone who asks. */
export class Cancellation {
  /** Why it was cancelled. Never undefined once it has been. */
  reason: unknown;
  private parent: Cancellation | undefined;
  // Children are a linked list, since there is one for every call in flight and a set of them costs far more.
  private newest: Cancellation | undefined;
  private older: Cancellation | undefined;
  private newer: Cancellation | undefined;
  private controller: AbortController | undefined;
  private readonly onCancel: ((reason: unknown) => void) | undefined;

  constructor(parent?: Cancellation, onCancel?: (reason: unknown) => void) {
    this.reason = parent?.reason;
    this.onCancel = onCancel;
    if (this.reason !== undefined) onCancel?.(this.reason);
    else if (parent) {
      this.parent = parent;
      this.older = parent.newest;
      if (this.older) this.older.newer = this;
      parent.newest = this;
    }
  }

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      // Every call under a pmap listens to one signal, and every batch to another. Past ten, Node would warn of a leak.
      setMaxListeners(0, this.controller.signal);
    }
    if (this.reason !== undefined) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  cancel(reason: unknown): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.detach();
    this.controller?.abort(reason);
    this.onCancel?.(reason);
    if (!this.newest) return;
    // A child may detach itself or others when it is told, so the list is read first.
    const children: Cancellation[] = [];
    for (let child: Cancellation | undefined = this.newest; child; child = child.older) children.push(child);
    for (const child of children.reverse()) child.cancel(reason);
  }

  throwIfCancelled(): void {
    if (this.reason !== undefined) throw this.reason;
  }

  /** Stops listening to its parent, which would otherwise keep it alive until one of them is cancelled. */
  detach(): void {
    const { parent, older, newer } = this;
    if (!parent) return;
    if (older) older.newer = newer;
    if (newer) newer.older = older;
    else parent.newest = older;
    this.parent = this.older = this.newer = undefined;
  }

  /** Gives what `work` gives, unless this is cancelled first. The work itself goes on. */
  race<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const listener = new Cancellation(this, reject);
      work.then(
        (value) => {
          listener.detach();
          resolve(value);
        },
        (error) => {
          listener.detach();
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
