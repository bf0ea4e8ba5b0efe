import { Timeout } from "../../tools/deadline.ts";
import { Declined } from "../../tools/tool.ts";

/** One call that reached a tool. An answer from the journal, the ledger or a cache is none. */
export interface ToolRun {
  tool: string;
  effect: "read" | "write" | "undo";
  result: "ok" | "declined" | "timeout" | "error";
  ms: number;
}

export type ToolWatchers = Set<(run: ToolRun) => void>;

/** Tells the watchers how a call ends, and gives the same promise. */
export function watched<T>(
  watchers: ToolWatchers | undefined,
  tool: string,
  effect: ToolRun["effect"],
  work: () => Promise<T>,
): Promise<T> {
  if (!watchers?.size) return work();
  const began = performance.now();
  const tell = (result: ToolRun["result"]): void => {
    for (const watcher of watchers) watcher({ tool, effect, result, ms: performance.now() - began });
  };
  const running = work();
  running.then(
    () => tell("ok"),
    (error) => tell(error instanceof Declined ? "declined" : error instanceof Timeout ? "timeout" : "error"),
  );
  return running;
}
