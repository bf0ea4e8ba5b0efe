import type { Run } from "../../engine/frame.ts";
import type { Loaded } from "../../ledger/database.ts";
import { meansMade } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Lease } from "../../ledger/lease.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import { type Answered, type Write, Writes } from "../../ledger/writes/writes.ts";
import type { Reply } from "../../lisp/protocol.ts";
import type { Grants } from "../../tools/grants.ts";

/** Gives what a write would have given, had it been sent. */
export type AnswerWrite = (write: Write) => Promise<Reply>;

/** The ledger's own rules for a write that comes again, over rows that are only in memory. It sends nothing. */
export class MemoryLedger extends Writes {
  onUndone: ((row: string) => void) | undefined;
  private readonly answer: AnswerWrite;

  constructor({ caller, limits, cancellation, writeScope: scope }: Omit<Run, "writes">, answer: AnswerWrite) {
    // Whatever would use more of a lease than its record is overridden below.
    const lease = { record: { id: scope, scope, mission: caller.mission, tenant: caller.tenant } } as Lease;
    super({ lease, caller, limits, cancellation });
    this.answer = answer;
  }

  /** Takes a row as done by the call at `address`. */
  assume(row: Omit<Row, "claim" | "state">, journal: Journal, address: string): void {
    const holder = { mission: this.mission, attempt: journal.attempt.number, address };
    this.known.note({ value: { ...row, holder, state: "done" } as Row, version: "", at: 0, now: 0 });
  }

  override recall(...[write, journal, options]: Parameters<Writes["recall"]>): Promise<Answered | undefined> {
    return super.recall(write, journal, { ...options, looksInStore: false });
  }

  override async used(): Promise<string> {
    return "0";
  }

  override async perform(write: Write, journal: Journal): Promise<Answered> {
    const reply = await this.answer(write);
    const outcome = "value" in reply ? { result: reply.value } : { message: "It did not fit its signature." };
    if (meansMade(reply))
      this.assume({ ...this.rowFor(write, undefined, journal), ...outcome }, journal, write.address);
    return { reply, how: "sent" };
  }

  override async undo(id: string, grants: Grants): Promise<void> {
    const done = this.known.get(id) as Loaded<Row>;
    const tool = grants.find(done.value.tool)?.callable;
    const change: Partial<Row> =
      tool?.kind === "tool" && tool.spec.undo ? { state: "undone" } : { notUndone: `${done.value.tool} has no undo.` };
    this.known.note({ ...done, value: { ...done.value, ...change } });
    if (change.state === "undone") this.onUndone?.(id);
  }

  protected override async adopt(done: Loaded<Row>, holder: Row["holder"]): Promise<void> {
    this.known.note({ ...done, value: { ...done.value, holder, origin: done.value.origin ?? done.value.holder } });
  }
}
