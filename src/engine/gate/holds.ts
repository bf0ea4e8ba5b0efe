import { canonicalSpelling } from "../../data/canonical.ts";
import { toData } from "../../data/convert.ts";
import type { Data } from "../../data/data.ts";
import { addressOf, type CallEntry, type Decision, isHeld, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import { Precedence } from "../../ledger/program-order.ts";
import type { Overdraft } from "../../ledger/writes/quotas.ts";
import { isFree, type Row } from "../../ledger/writes/rows.ts";
import { keyConflict, repeatedWrite, type Write } from "../../ledger/writes/writes.ts";
import type { CatchableError } from "../../lisp/protocol.ts";
import { argumentsFor, refusal } from "../../tools/call.ts";
import { withDeadline } from "../../tools/deadline.ts";
import { approvalRule } from "../../tools/review.ts";
import type { Run, Served } from "../frame.ts";
import { excessOf, Quotas } from "./quotas.ts";

type Described = NonNullable<CallEntry["write"]>;
type Made = { tool: string; args: Data };

/** The writes that a mission has made, is making or holds, as `approval` predicates are shown them. */
class OtherWrites {
  private readonly byRow = new Map<string, Made>();
  private readonly unshown = new Map<string, Made>();
  private shown: Made[] | undefined;

  private made: (() => Row[]) | undefined;

  /** A session may have made very many, so they are listed only for a predicate that looks. */
  constructor(made: () => Row[]) {
    this.made = made;
  }

  add(row: string, write: Made): void {
    if (!this.byRow.has(row)) this.unshown.set(row, write);
  }

  remove(row: string): void {
    this.unshown.delete(row);
    if (this.byRow.delete(row)) this.shown = undefined;
  }

  /** Each write is copied once, when it is first shown, so that no predicate can change what is sent. */
  list(): Made[] {
    if (this.made) {
      const later = [...this.unshown];
      this.unshown.clear();
      for (const row of this.made()) this.add(row.id, row);
      for (const [row, write] of later) this.add(row, write);
      this.made = undefined;
    }
    this.shown ??= [...this.byRow.values()];
    for (const [row, { tool, args }] of this.unshown) {
      const copy = { tool, args: toData(args) };
      this.byRow.set(row, copy);
      this.shown.push(copy);
    }
    this.unshown.clear();
    return this.shown.slice();
  }
}

/** Decides, one write at a time, whether it is sent or held for a plan. */
export class Holds {
  /** The number of each held write, by its row. */
  private readonly held = new Map<string, { number: number; write: Described }>();
  private readonly heldOrder = new Precedence();
  private readonly others: OtherWrites;
  private readonly quotas: Quotas;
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
    this.dry = dry === true || rehearsal === true;
    this.rehearsal = rehearsal === true;
    this.unreviewed = unreviewed === true;
    this.rejected = run.known?.missions.rejected ?? new Map();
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
    return this.holdsAll || Boolean(write.tool.spec.approval);
  }

  /** Gives the answer for a write that is not to be sent. `charge` is called for each new write that is held. */
  decide(write: Write, described: Described, afterHeld: boolean, charge: () => void): Promise<Served | undefined> {
    const decision = this.queue.then(() => this.decideNow(write, described, afterHeld, charge));
    this.queue = decision.catch(() => {});
    return decision;
  }

  /** Remembers what these decisions rejected: the mission's own, or those of a session's program that it resumes. */
  heed(decisions: readonly Decision[]): void {
    if (this.heeded.has(decisions)) return;
    this.heeded.add(decisions);
    for (const { refusal, writes, by } of decisions)
      if (refusal !== undefined) for (const text of writes) this.rejected.set(text, by);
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
    write: Write,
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
    const waits = afterHeld || (this.held.size > 0 && this.heldOrder.followsAny(write.address));
    // In a dry run only a plan can release a write: a vote cannot.
    const isBarred = this.rehearsal || (this.dry && this.journal.decided?.decision.plan === undefined);
    const decision = waits || isBarred ? undefined : this.journal.takeDecided(described);
    if (decision?.refusal !== undefined) return { reply: refusal("declined", decision.refusal), write: described };
    const caution = decision ? undefined : (described.caution ?? this.earlierRejection(described));
    const approval = !decision && (caution !== undefined || (await this.needsApproval(write)));
    if (decision || !(approval || this.holdsAll)) {
      this.others.add(write.id, described);
      return undefined;
    }
    const excess = allowance && (await this.quotas.preview(write, allowance.share(), caution));
    if (excess?.refusal) return { reply: excess.refusal };
    charge();
    return this.holdNew(write, { ...described, approval, caution, ...(excess && { approval: true, ...excess }) });
  }

  /** The answer to a write that was let through, and whose claim found no room in its quota. */
  overQuota(write: Write, described: Described, overdraft: Overdraft): Served {
    const { refusal: reply, caution } = excessOf(write, overdraft);
    if (!reply) return this.holdNew(write, { ...described, approval: true, caution });
    this.others.remove(write.id);
    // Recorded as a service's decline is, so that a retry takes the branch that this run took.
    return { reply, how: "sent", write: described };
  }

  private holdNew({ address }: Write, write: Described): Served {
    const number = this.held.size;
    this.hold(number, write, address);
    return { reply: { held: number }, how: "held", write };
  }

  /** What was rejected stays rejected, unless a person says otherwise. */
  private earlierRejection(write: Described): Caution | undefined {
    const by = this.rejected.size > 0 ? this.rejected.get(writeText(write)) : undefined;
    return by === undefined
      ? undefined
      : { reason: "was-rejected", message: `${by} rejected this write in an earlier plan.` };
  }

  /** A predicate that throws, or gives no answer in time, means hold. */
  private async needsApproval(write: Write): Promise<boolean> {
    const approval = approvalRule(write.tool.spec.approval).when;
    if (typeof approval !== "function" || this.unreviewed) return Boolean(approval);
    const { others } = this;
    const { caller, limits, cancellation, clock } = this.run;
    others.remove(write.id);
    let listed: Made[] | undefined;
    const mission = {
      ...caller,
      get writes() {
        listed ??= others.list();
        return listed;
      },
    };
    const deadline = { caller, clock, timeoutMs: limits.toolTimeoutMs, within: cancellation };
    cancellation.throwIfCancelled();
    try {
      return Boolean(await withDeadline(() => approval(argumentsFor(write), mission), deadline));
    } catch {
      cancellation.throwIfCancelled();
      return true;
    }
  }
}

const sameWrite = (earlier: Described, write: Write): boolean =>
  canonicalSpelling(earlier.args) === canonicalSpelling(write.args);
