import type { BatchProgress } from "../../cluster/batches/record.ts";
import type { BatchView } from "./views.ts";

const FAILURES = ["subject-failure", "provider-failure", "runtime-failure", "invalid"] as const;

/** With nobody at work there is no rate, whatever it was a moment ago. */
export function batchView(batch: BatchProgress, isWorked = true): BatchView {
  const { id, name, tenant, agent, state, pause, total, counts, usage } = batch;
  const done = batch.done - (counts.paused ?? 0);
  const failed = FAILURES.reduce((sum, status) => sum + (counts[status] ?? 0), 0);
  const unfinished = done - (counts.returned ?? 0);
  const ended = failed > 0 && failed === done ? "failed" : unfinished > 0 ? "incomplete" : state;
  const isMoving = state === "running" && isWorked && batch.rowsPerSecond > 0;
  return {
    id,
    name,
    tenant,
    agent,
    state: state === "finished" ? ended : state === "running" && !isMoving ? "idle" : state,
    pause: pause?.reason,
    total,
    done,
    counts,
    cost: usage.cost,
    rowsPerSecond: isMoving ? batch.rowsPerSecond : undefined,
    secondsLeft: isMoving ? batch.secondsLeft : undefined,
  };
}
