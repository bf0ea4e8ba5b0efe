/** Lets a fixed number of callers in at once, in the order that they came. */
export class Semaphore {
  private free: number;
  private waiting: (() => void)[] | undefined;
  private served = 0;

  constructor(count: number) {
    this.free = Math.floor(count);
  }

  private enter(): boolean {
    if (this.free <= 0) return false;
    this.free--;
    return true;
  }

  private leave(): void {
    if (this.waiting && this.served < this.waiting.length) this.waiting[this.served++]();
    else [this.free, this.waiting, this.served] = [this.free + 1, undefined, 0];
  }

  /** `work` can give its slot up before it ends, by `leave`. */
  async run<T>(work: (leave: () => void) => Promise<T>): Promise<T> {
    if (!this.enter()) {
      await new Promise<void>((resolve) => {
        this.waiting ??= [];
        this.waiting.push(resolve);
      });
    }
    let isInside = true;
    const leave = (): void => {
      if (isInside) this.leave();
      isInside = false;
    };
    try {
      return await work(leave);
    } finally {
      leave();
    }
  }
}
