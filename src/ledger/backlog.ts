const RETRY_MS = 500;

/** Commits that failed but are too valuable to drop, such as a write's result. Each must be safe to run twice. */
export class Backlog {
  /** Each with the time at which it is given up. */
  private readonly tasks = new Map<() => Promise<unknown>, number>();
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<unknown> | undefined;

  /** Tries `task` from time to time, until it succeeds or `forMs` has passed. This keeps no process alive. */
  add(task: () => Promise<unknown>, forMs: number): void {
    this.tasks.set(task, performance.now() + forMs);
    this.schedule();
  }

  /** Tries every task now. Never rejects. */
  async catchUp(): Promise<void> {
    if (this.running) await this.running;
    if (this.tasks.size === 0) return;
    const attempts = [...this.tasks].map(async ([task, until]) => {
      if (performance.now() > until) this.tasks.delete(task);
      await task();
      this.tasks.delete(task);
    });
    this.running = Promise.allSettled(attempts);
    await this.running;
    this.running = undefined;
  }

  private schedule(): void {
    this.timer ??= setTimeout(async () => {
      await this.catchUp();
      this.timer = undefined;
      if (this.tasks.size > 0) this.schedule();
    }, RETRY_MS).unref();
  }
}
