/** A clock that moves only when it is told to, so that no story waits for a timeout or a lease. */
export class VirtualClock {
  now = Date.UTC(2030, 0, 1);
  timers = new Set();

  wall() {
    return this.now;
  }

  steady() {
    return this.now;
  }

  after(ms, task) {
    const timer = { at: this.now + ms, task };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  advance(ms) {
    this.now += ms;
    const due = [...this.timers].filter(({ at }) => at <= this.now).sort((a, b) => a.at - b.at);
    for (const timer of due) if (this.timers.delete(timer)) timer.task();
  }
}
