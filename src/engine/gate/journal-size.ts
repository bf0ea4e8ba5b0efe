import type { Data } from "../../data/data.ts";
import { footprint } from "../../data/footprint.ts";
import { settledFootprint } from "../../data/settled.ts";
import type { Journal } from "../../ledger/journal.ts";
import { Stop, subjectFailure } from "../../ledger/outcome.ts";
import type { CallRequest } from "../../lisp/protocol.ts";
import type { Served } from "../frame.ts";

const replyBytes = ({ reply }: Pick<Served, "reply">): number =>
  "value" in reply ? footprint({ value: null }) + settledFootprint(reply.value) : footprint(reply as Data);

/** Keeps the arguments and answers in a journal, which the host holds in memory, within `journalBytes`. */
export class JournalSize {
  private readonly limit: number;
  private bytes = 0;

  /** What a rewind took back is counted as it is recalled. */
  constructor(limit: number, { entries, attempt, inForce }: Journal) {
    this.limit = limit;
    const earlierAttempts = entries.slice(0, Math.max(0, (entries as unknown[]).indexOf(attempt)));
    for (const entry of [...earlierAttempts, ...inForce])
      if (entry.type === "call") this.bytes += settledFootprint(entry.args) + replyBytes(entry);
  }

  /** Before a request is looked at, since one that is refused is journalled too. */
  admitRequest({ args }: CallRequest): void {
    this.bytes += settledFootprint(args);
    this.check();
  }

  /** Before an answer is journalled. A write's always is, and what comes after it is stopped. */
  admitAnswer(served: Served): void {
    this.bytes += replyBytes(served);
    if (!served.write) this.check();
  }

  /** Also before a call that waited for its slot is made. */
  check(): void {
    if (this.bytes <= this.limit) return;
    const message = `The arguments and results of the mission's calls are past its journalBytes limit of ${this.limit} bytes.`;
    throw new Stop(subjectFailure("journal-limit", message));
  }
}
