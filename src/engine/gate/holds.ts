import { canonicalSpelling, digest } from "../../data/canonical.ts";
import { addressOf, type CallEntry, type Decision, isHeld, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import { Precedence } from "../../ledger/program-order.ts";
import type { Overdraft } from "../../ledger/writes/quotas.ts";
import { keyConflict, repeatedWrite } from "../../ledger/writes/refusals.ts";
import { isFree } from "../../ledger/writes/rows.ts";
import type { Write } from "../../ledger/writes/writes.ts";
import type { CatchableError } from "../../lisp/protocol.ts";
import { refusal } from "../../tools/call.ts";
import { approvalRule } from "../../tools/review.ts";
import type { Run, Served } from "../frame.ts";
import { Amended, amendedEarlier } from "../plans/amended.ts";
import { OtherWrites } from "./other-writes.ts";
import { type Asked, HALTED } from "./partial-calls.ts";
import { excessOf, Quotas } from "./quotas.ts";
import { combined, needsApproval, reviewOf, suffices } from "./review.ts";
import { Sources } from "./sources.ts";

type Described = NonNullable<CallEntry["write"]>;

export type AskedWrite = Write & Asked & { agent?: string | undefined };

/** Decides, one write at a time, whether it is sent or held for a plan. */
export class Holds {
  /** The number of each held write, by its row. */
  private readonly held = new Map<string, { number: number; write: Described }>();
  private readonly heldOrder = new Precedence();
  private readonly others: OtherWrites;
  private readonly quotas: Quotas;
  private readonly sources: Sources;
  private amended: Amended | undefined;
  /** By the text of each write that was rejected, who rejected it. */
  private readonly rejected: Map<string, string>;
  private readonly heeded = new Set<readonly Decision[]>();
  private queue: Promise<unknown> = Promise.resolve();
  private readonly run: Run;
  private readonly journal: Journal;
  private readonly dry: boolean;
  /** A rehearsal sends nothing, not even what an earlier plan approved. */
  private readonly rehearsal: boolean;
  private readonly unreviewed: boolean;

  constructor(
    run: Run,
    journal: Journal,
    { dry, rehearsal, unreviewed }: Partial<Record<"dry" | "rehearsal" | "unreviewed", boolean | undefined>>,
  ) {
    this.run = run;
    this.journal = journal;
    this.others = new OtherWrites(() => run.writes?.rows.filter((row) => !isFree(row)) ?? []);
    this.quotas = new Quotas(run, journal);
    this.sources = new Sources(journal, run.host.grants);
    this.dry = dry === true || rehearsal === true;
    this.rehearsal = rehearsal === true;
    this.unreviewed = unreviewed === true;
    this.rejected = run.known?.missions.rejected ?? new Map();
    this.amended = amendedEarlier(run, journal);
    this.heed(journal.decisions);
    for (const call of journal.inForce.filter(isHeld)) {
      if (call.write && "held" in call.reply) this.hold(call.reply.held, call.write, addressOf(call));
    }
  }

  /** Once a mission has had a plan or a vote, nothing is sent that was not decided. */
  private get holdsAll(): boolean {
    return this.dry || this.held.size > 0 || this.journal.decided !== undefined || this.journal.decisions.length > 0;
  }

  mayHold(write: Write): boolean {
    return this.holdsAll || Boolean(write.tool.spec.approval || write.tool.spec.from);
  }

  /** Gives the answer for a write that is not to be sent. `charge` is called for each new write that is held. */
  decide(write: AskedWrite, described: Described, afterHeld: boolean, charge: () => void): Promise<Served | undefined> {
    const decision = this.queue.then(() => this.decideNow(write, described, afterHeld, charge));
    this.queue = decision.catch(() => {});
    return decision;
  }

  /** Remembers what these decisions rejected: the mission's own, or those of a session's program that it resumes. */
  heed(decisions: readonly Decision[]): void {
    if (this.heeded.has(decisions)) return;
    this.heeded.add(decisions);
    for (const { refusal, writes, by, terms = [] } of decisions) {
      if (refusal !== undefined) for (const text of writes) this.rejected.set(text, by);
      for (const term of terms) {
        const reviewer = term.omittedBy ?? term.edit?.by;
        if (reviewer === undefined) continue;
        // For a session's later programs, to which the terms themselves do not apply.
        this.rejected.set(writes[term.index], reviewer);
        this.amended ??= new Amended(this.journal);
        this.amended.add(term, { omittedBy: term.omittedBy, editedBy: term.edit?.by });
      }
    }
  }

  /** Told what came of a write that was let through. One that was declined no longer counts among the mission's. */
  settled(write: Write, { reply }: Served): void {
    if ("error" in reply && reply.error.reason !== "invalid-result") this.others.remove(write.id);
  }

  private hold(number: number, write: Described, address: string): void {
    this.held.set(write.row, { number, write });
    this.heldOrder.add(address);
    this.others.add(write.row, write);
  }

  private async decideNow(
    write: AskedWrite,
    described: Described,
    afterHeld: boolean,
    charge: () => void,
  ): Promise<Served | undefined> {
    const earlier = this.held.get(write.id);
    if (earlier) {
      const held = earlier.number;
      if (write.identity !== "arguments" && sameWrite(earlier.write, write)) return { reply: { held } };
      const refuse = write.identity === "arguments" ? repeatedWrite : keyConflict;
      const { error } = refuse(write, { mission: this.run.caller.mission }) as { error: CatchableError };
      return { reply: { error: { ...error, held } } };
    }
    const allowance = write.tool.spec.quota && this.quotas.allowance(write, described);
    if (allowance && !("share" in allowance)) return { reply: allowance };
    write.allowance = allowance;
    // An approved write that follows a held one waits too, or the two would happen out of order.
    const waits = afterHeld || write.unknowns || (this.held.size > 0 && this.heldOrder.followsAny(write.address));
    // In a dry run only a plan can release a write: a vote cannot.
    const isBarred = this.rehearsal || (this.dry && this.journal.decided?.decision.plan === undefined);
    let decision = waits || isBarred ? undefined : this.journal.takeDecided(described);
    if (decision?.refusal !== undefined) return { reply: refusal("declined", decision.refusal), write: described };
    if (decision?.terms && !(await this.stillCovers(decision, write))) decision = undefined;
    const caution = decision ? undefined : this.cautionFor(write, described);
    const isAskedFor = !decision && (await this.needsApproval(write));
    if (write.unknowns?.wasRead) return { reply: HALTED };
    const approval = isAskedFor || caution !== undefined;
    if (decision || !(approval || this.holdsAll)) {
      this.others.add(write.id, described);
      return undefined;
    }
    const excess = allowance && (await this.quotas.preview(write, allowance.share(), caution));
    if (excess?.refusal) return { reply: excess.refusal };
    charge();
    return this.holdNew(
      write,
      { ...described, approval, caution, ...(excess && { approval: true, ...excess }) },
      isAskedFor,
    );
  }

  /** The answer to a write that was let through, and whose claim found no room in its quota. */
  async overQuota(write: AskedWrite, described: Described, overdraft: Overdraft): Promise<Served> {
    const { refusal: reply, caution } = excessOf(write, overdraft);
    if (!reply) return this.holdNew(write, { ...described, approval: true, caution }, await this.needsApproval(write));
    this.others.remove(write.id);
    // Recorded as a service's decline is, so that a retry takes the branch that this run took.
    return { reply, how: "sent", write: described };
  }

  private holdNew(asked: AskedWrite, { decidedAs: _before, ...described }: Described, isAskedFor: boolean): Served {
    const write = { ...described, ...reviewOf(asked, isAskedFor), agent: asked.agent };
    const number = this.held.size;
    this.hold(number, write, asked.address);
    return { reply: { held: number }, how: "held", write };
  }

  private cautionFor(write: AskedWrite, described: Described): Caution | undefined {
    const earlier = described.edited
      ? undefined
      : (this.earlierRejection(described) ?? this.amended?.cautionFor(described));
    return combined(described.caution ?? earlier, this.sources.cautionFor(write));
  }

  /** What was rejected stays rejected, unless a person says otherwise. */
  private earlierRejection(write: Described): Caution | undefined {
    if (this.rejected.size === 0) return undefined;
    const text = writeText(write);
    const by = this.rejected.get(text) ?? this.rejected.get(digest(text));
    return by === undefined
      ? undefined
      : { reason: "was-rejected", message: `${by} rejected this write in an earlier plan.` };
  }

  private async needsApproval(write: AskedWrite): Promise<boolean> {
    const { when } = approvalRule(write.tool.spec.approval);
    if (typeof when !== "function" || this.unreviewed) return Boolean(when);
    this.others.remove(write.id);
    return needsApproval(write, () => this.others.list(), this.run);
  }

  /** An edit, or a value that was not known, can bring a write or a total under a rule that it did not meet before. */
  private async stillCovers(decision: Decision, write: AskedWrite): Promise<boolean> {
    if (write.marks?.edited && !write.wasCautioned && this.sources.cautionFor(write)) return false;
    return suffices(decision, write) || !(await this.needsApproval(write));
  }
}

const sameWrite = (earlier: Described, write: Write): boolean =>
  canonicalSpelling(earlier.args) === canonicalSpelling(write.args);
