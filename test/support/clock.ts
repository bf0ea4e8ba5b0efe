/** A clock that moves only when it is told to. Give it to a runtime as `rt.host.clock`. */
export function manualClock() {
  const began = Date.now();
  const timers = new Set();
  let elapsed = 0;
  return {
    wall: () => began + elapsed,
    steady: () => elapsed,
    after(ms, task) {
      const timer = { due: elapsed + ms, task };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    /** Runs the timers that come due, earliest first, and waits for their work. */
    async advance(ms) {
      elapsed += ms;
      for (const timer of [...timers].filter(({ due }) => due <= elapsed).sort((a, b) => a.due - b.due))
        if (timers.delete(timer)) await timer.task();
    },
  };
}
