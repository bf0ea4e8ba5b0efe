/** Lets a fixed number of callers in at once, in the order that they came. */
export class Slots {
  private free: number;
  private waiting: (() => void)[] = [];
  private served = 0;

  constructor(count: number) {
    this.free = Math.floor(count);
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await work();
    } finally {
      if (this.served < this.waiting.length) this.waiting[this.served++]();
      else [this.free, this.waiting, this.served] = [this.free + 1, [], 0];
    }
  }
}
