import type { Transaction } from "./database.ts";
import { EVENTS } from "./stores/store.ts";

export { EVENTS };

/** One `missed` stands for all the ticks that were missed in a row. */
export type TickState = "started" | "missed" | "overlapped";

/** A change of status. Events name things and carry no payloads, so pruning has nothing to erase from them. */
export type LedgerEvent = { at: number; mission: string; tenant?: string | undefined } & (
  | { type: "mission"; state: string; plan?: string | undefined; until?: number | undefined }
  | { type: "signal"; name: string }
  /** `mission` is the id that the tick's mission has, or would have had. */
  | { type: "tick"; schedule: string; state: TickState }
  | { type: "cancel-requested" }
  | { type: "undo-requested" }
  /** It stays queued, because a worker whose config differs could not run it. */
  | { type: "stranded" }
  /** Someone picked a group in a vote that had diverged. */
  | { type: "picked" }
  /** A worker's policies have looked at a pending plan, and left it to a person. */
  | { type: "referred"; plan: string }
  /** Someone approved a plan that needs more approvers. */
  | { type: "approval"; plan: string }
  | { type: "plan"; state: string; plan: string }
  | { type: "write"; state: string; row: string }
  | { type: "contradiction"; row: string }
);

type Details<Event> = Event extends unknown ? Omit<Event, "at" | "mission" | "tenant"> : never;

/** Adds the event to the transaction that makes it true. */
export function announce(
  transaction: Transaction,
  { mission, tenant }: { mission: string; tenant?: string | undefined },
  details: Details<LedgerEvent>,
): Transaction {
  return transaction.append(EVENTS, { at: Date.now(), mission, tenant, ...details });
}
