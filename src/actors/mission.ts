import { Actor } from "../supervisors/actor.ts";
import type { Supervisor } from "../supervisors/supervisor.ts";

/**
 * Puts a stored mission under supervision, and gives a function to be called with its conclusion. When the tree shuts
 * down, `interrupt` is called and that is waited for, so writes in flight settle before the sandboxes and the ledger go.
 */
export function superviseMission(
  supervisor: Supervisor,
  name: string,
  interrupt: () => void,
): (concluding: unknown) => void {
  let finish!: (concluding: unknown) => void;
  const finished = new Promise((resolve) => {
    finish = resolve;
  });
  const actor = new Actor<never>(`mission ${name}`, (self) => {
    let running = true;
    const ended = finished.then(
      () => ({ kind: "stopped" }) as const,
      (error) => ({ kind: "crashed", error }) as const,
    );
    void ended.then((exit) => {
      running = false;
      self.exit(exit);
    });
    return {
      receive() {},
      async stop() {
        if (running) interrupt();
        await ended;
      },
    };
  });
  supervisor.add(actor, "temporary");
  return finish;
}
