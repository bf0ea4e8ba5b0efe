import { Actor } from "../supervisors/actor.ts";

/** An actor that runs `task` now and after each rest. A failure is a crash, so its supervisor paces the retries. */
export function periodic(
  name: string,
  restMs: number,
  task: () => Promise<void>,
  onError: (error: unknown) => void,
): Actor<never> {
  return new Actor(name, (self) => {
    let timer: NodeJS.Timeout | undefined;
    let isStopped = false;
    const repeat = (): Promise<void> =>
      task().then(
        () => {
          if (!isStopped) timer = setTimeout(repeat, restMs);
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
        clearTimeout(timer);
      },
    };
  });
}
