import { canonicalSpelling } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import { type CallEntry, isHeld, type Journal } from "../ledger/journal.ts";
import { isFree } from "../ledger/rows.ts";
import type { Run, Served } from "./frame.ts";
import { argumentsFor, refusal, withDeadline } from "./invoke.ts";
import { keyConflict, repeatedWrite, type Write } from "./writes.ts";

type Described = NonNullable<CallEntry["write"]>;

/** Decides, one write at a time, whether it is sent or held for a plan. */
export class Holds {
  /** The number of each held write, by its row. */
  private readonly held = new Map<string, { number: number; write: Described }>();
  /** Writes that were let through but may not have reached the ledger yet. */
  private readonly admitted = new Map<string, { tool: string; args: Data }>();
  private queue: Promise<unknown> = Promise.resolve();
  private readonly run: Run;
  private readonly journal: Journal;
  private readonly dry: boolean;
  /** A rehearsal sends nothing, not even what an earlier plan approved. */
  private readonly rehearsal: boolean;

  constructor(
    run: Run,
    journal: Journal,
    { dry, rehearsal }: { dry?: boolean | undefined; rehearsal?: boolean | undefined },
  ) {
    this.run = run;
    this.journal = journal;
    this.dry = dry === true || rehearsal === true;
    this.rehearsal = rehearsal === true;
    for (const { write, reply } of journal.inForce.filter(isHeld)) {
      if (write && "held" in reply) this.held.set(write.row, { number: reply.held, write });
    }
  }

  /** Once a mission has had a plan, nothing is sent that was not approved. */
  private get holdsAll(): boolean {
    return this.dry || this.held.size > 0 || this.journal.decided !== undefined;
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

  private async decideNow(
    write: Write,
    described: Described,
    afterHeld: boolean,
    charge: () => void,
  ): Promise<Served | undefined> {
    const earlier = this.held.get(write.id);
    if (earlier) {
      if (write.identity === "arguments") return { reply: repeatedWrite(write) };
      return { reply: sameWrite(earlier.write, write) ? { held: earlier.number } : keyConflict(write) };
    }
    // An approved write that follows a held one waits too, or the two would happen out of order.
    const decision = afterHeld || this.rehearsal ? undefined : this.journal.takeDecided(described);
    if (decision?.refusal !== undefined) return { reply: refusal("declined", decision.refusal), write: described };
    const approval = !decision && (await this.needsApproval(write));
    if (decision || !(approval || this.holdsAll)) {
      this.admitted.set(write.id, { tool: write.name, args: write.args });
      return undefined;
    }
    charge();
    const number = this.held.size;
    this.held.set(write.id, { number, write: described });
    return { reply: { held: number }, how: "held", write: { ...described, approval } };
  }

  private async needsApproval(write: Write): Promise<boolean> {
    const { approval } = write.tool.spec;
    if (typeof approval !== "function") return Boolean(approval);
    const others = new Map(this.admitted);
    for (const row of this.run.writes?.rows ?? []) {
      if (isFree(row)) others.delete(row.id);
      else others.set(row.id, { tool: row.tool, args: row.args });
    }
    for (const [
      row,
      {
        write: { tool, args },
      },
    ] of this.held)
      others.set(row, { tool, args });
    others.delete(write.id);
    try {
      const { caller, limits } = this.run;
      const ask = () => approval(argumentsFor(write), { ...caller, writes: [...others.values()] });
      return Boolean(await withDeadline(ask, { caller, timeoutMs: limits.toolTimeoutMs }).result);
    } catch {
      return true;
    }
  }
}

const sameWrite = (earlier: Described, write: Write): boolean =>
  canonicalSpelling(earlier.args) === canonicalSpelling(write.args);
