import { Actor } from "../supervisors/actor.ts";
import { type Clock, systemClock } from "../supervisors/clock.ts";

/**
 * An actor that runs `task` now, and again after the rest in milliseconds that it gives. A failure is a crash, so its
 * supervisor paces the retries.
 */
export function repeating(
  name: string,
  clock: Clock,
  task: (isStopped: () => boolean) => Promise<number>,
  onError: (error: unknown) => void,
): Actor<never> {
  return new Actor(name, (self) => {
    let stopTimer: (() => void) | undefined;
    let isStopped = false;
    const repeat = (): Promise<void> =>
      task(() => isStopped).then(
        (restMs) => {
          if (!isStopped) stopTimer = clock.after(restMs, repeat);
        },
        (error) => {
          if (!isStopped) onError(error);
          self.exit({ kind: "crashed", error });
        },
      );
    void repeat();
    return {
      receive() {},
      stop() {
        isStopped = true;
        stopTimer?.();
      },
    };
  });
}

/** The same, with a fixed rest in real time. */
export const periodic = (
  name: string,
  restMs: number,
  task: () => Promise<void>,
  onError: (error: unknown) => void,
): Actor<never> => repeating(name, systemClock, () => task().then(() => restMs), onError);
