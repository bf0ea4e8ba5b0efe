import { Actor } from "../supervisors/actor.ts";
import type { Supervisor } from "../supervisors/supervisor.ts";

/**
 * Puts a stored mission under supervision until `finished` settles. When the tree shuts down, `interrupt` is called
 * and the mission is waited for, so its writes in flight settle before the sandboxes and the ledger go.
 */
export function superviseMission(
  supervisor: Supervisor,
  name: string,
  finished: Promise<unknown>,
  interrupt: () => void,
): void {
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
}
