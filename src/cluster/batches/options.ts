import { checkRetryPolicy, type RetryPolicy } from "../../engine/retry.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import type { BatchBudget } from "../../ledger/queueing.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { checkWhole } from "../queue.ts";
import type { BatchProgress, RowStatus } from "./record.ts";

export interface RowResult {
  /** In its file, or its place among the rows, from 1. */
  line: number;
  /** These two are absent for a row that is too broken to have an id. */
  id?: string | undefined;
  mission?: string | undefined;
  status: RowStatus;
  /** An earlier run had finished it. */
  skipped?: true | undefined;
  /** Of any row that ended as a mission. */
  outcome?: Outcome | undefined;
  /** Why it is `invalid`. */
  message?: string | undefined;
}

/** What belongs to the batch. The rest of its options are given to each row's mission. */
export interface BatchSettings {
  /** A row's mission is `name/id`. The agent's name, unless given. */
  name?: string | undefined;
  idColumn?: string | undefined;
  /** The most rows that are queued or running at once. */
  concurrency?: number | undefined;
  /** For this run, over all of its rows and workers. */
  budget?: BatchBudget | undefined;
  retry?: RetryPolicy | undefined;
  /** How many rows there are, for the time left. An array's is known. */
  total?: number | undefined;
  /** Sets the queued rows aside, waits for those that are running, and ends the batch as `cancelled`. */
  signal?: AbortSignal | undefined;
  /** Called for each row in the order of the input, and waited for. If it throws, the batch stops and rejects. */
  onResult?: ((result: RowResult) => unknown) | undefined;
  onProgress?: ((progress: BatchProgress) => void) | undefined;
}

export const BATCH_SETTINGS = [
  "name",
  "idColumn",
  "concurrency",
  "budget",
  "retry",
  "total",
  "signal",
  "onResult",
  "onProgress",
];

export function checkSettings({
  name,
  idColumn,
  concurrency = 1,
  total = 0,
  budget = {},
  retry = {},
}: BatchSettings): void {
  for (const [option, text] of Object.entries({ name, idColumn })) {
    if (text !== undefined && (typeof text !== "string" || text === "" || text.length > 200))
      throw new TypeError(`${option} must be a string of 1 to 200 characters.`);
  }
  checkWhole("concurrency", concurrency, 1, 100_000);
  checkWhole("total", total, 0, Number.MAX_SAFE_INTEGER);
  checkRetryPolicy(retry);
  refuseUnknownOptions("budget", budget, ["cost", "tokens", "modelCalls"]);
  for (const [option, amount = 0] of Object.entries(budget)) {
    if (typeof amount !== "number" || !(amount >= 0))
      throw new TypeError(`budget.${option} must be a number, at least 0.`);
  }
}
