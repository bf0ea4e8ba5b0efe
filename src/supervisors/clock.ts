/** A longer delay would overflow Node's timers, which then fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Time as a mission sees it, so that its actor can catch what its timers throw, and a test can move it by hand. */
export interface Clock {
  /** The time of day, which can be set back. */
  wall(): number;
  /** Never goes back, but stands still while the machine sleeps. */
  steady(): number;
  /** Runs `task` once, and gives a function that calls it off. A `background` timer keeps no process alive. */
  after(ms: number, task: () => unknown, options?: { background: boolean }): () => void;
}

export const systemClock: Clock = {
  wall: () => Date.now(),
  steady: () => performance.now(),
  after(ms, task, options) {
    const timer = setTimeout(task, Math.min(ms, LONGEST_TIMER_MS));
    if (options?.background) timer.unref();
    return () => clearTimeout(timer);
  },
};

/** The same clock, but whatever a timer's task throws or rejects with goes to `onFault`, and not to the process. */
export function guarded(clock: Clock, onFault: (error: unknown) => void): Clock {
  const guard = async (task: () => unknown): Promise<void> => {
    try {
      await task();
    } catch (error) {
      onFault(error);
    }
  };
  return {
    wall: () => clock.wall(),
    steady: () => clock.steady(),
    after: (ms, task, options) => clock.after(ms, () => guard(task), options),
  };
}
