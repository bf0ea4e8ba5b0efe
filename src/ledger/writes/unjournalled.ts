import { isMade } from "../entries.ts";
import type { Journal } from "../journal.ts";
import { runtimeFailure, Stop } from "../outcome.ts";
import type { Row } from "./rows.ts";

/**
 * The writes that were made, but whose answers a crash or a doubt kept out of the journal. A replay holds a program to
 * its journalled calls, and this holds it to those: after a deploy it might ask for one with other arguments, which
 * would pass for a new write and be paid again.
 */
export class UnjournalledWrites {
  private readonly byAddress = new Map<string, Row>();

  /** `held` are the mission's rows, before this run has made any write. */
  constructor(held: readonly Row[], { attempt, entries }: Journal) {
    const made = held.filter(({ state, holder }) => state === "done" && holder.attempt === attempt.number);
    const answered = new Set(made.length > 0 ? entries.filter(isMade).map(({ write }) => write.row) : []);
    for (const row of made) if (!answered.has(row.id)) this.byAddress.set(row.holder.address, row);
  }

  /** Stops the mission if this write stands where another was made. */
  check({ id, address }: { id: string; address: string }): void {
    const row = this.byAddress.get(address);
    if (!row || row.id === id) return void this.byAddress.delete(address);
    const message = `tool/${row.tool} was called at ${address}, but on replay the program asked for another write there, which was not sent.`;
    throw new Stop(runtimeFailure("replay-diverged", `${message} Has the agent or a default of its input changed?`));
  }
}
