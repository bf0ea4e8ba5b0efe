import type { Loaded, Transaction } from "../../ledger/database.ts";
import { writeText } from "../../ledger/entries.ts";
import { announce } from "../../ledger/events.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import type { Effect, Ending, Outcome } from "../../ledger/outcome.ts";
import { type Plan, plans } from "../../ledger/plans.ts";
import type { Paused, Run } from "../frame.ts";
import { underCurrentName } from "../renames.ts";
import { enact, type Pass } from "./apply.ts";
import { wasEnacted } from "./decision.ts";
import { watchExpiry } from "./expiry.ts";
import { makePlan, summaryOf } from "./plan.ts";
import type { Stale } from "./refresh.ts";
import { following, withStates } from "./succession.ts";

/** After any other, applying the plan again takes its mission up where it stopped. */
const FINAL = new Set(["returned", "subject-failure", "provider-failure", "planned"]);

/** The plans of one run of a mission: the one that it goes on from, and the one that it stops at. */
export class PlanState {
  next: Plan | undefined;
  private decided: Loaded<Plan> | undefined;

  /** Carries out the decision on the mission's latest plan, if it has one. Gives how that is stale, if it is. */
  async resume(run: Run, journal: Journal, id: string, pass: Pass): Promise<Stale | undefined> {
    this.decided = await run.host.database.get(plans, id);
    const plan = this.decided?.value;
    if (plan) plan.writes = plan.writes.map((write) => underCurrentName(write, run.host.grants));
    return plan && enact(run, journal, plan, pass);
  }

  /** Makes the plan for a mission that has paused. */
  pause(record: MissionRecord, journal: Journal, paused: Paused | Stale, now: number): Ending {
    if ("entries" in paused) for (const entry of paused.entries) journal.record(entry);
    const plan = makePlan(record, journal, paused, now);
    const refused = "entries" in paused ? paused.refused : undefined;
    this.next = this.decided ? following(plan, this.decided.value, journal, refused) : plan;
    return { status: "planned", plan: summaryOf(this.next) };
  }

  /** Omitted writes, approved ones that the program did not ask for again, and those that wait in the next plan. */
  effects({ decided, decisions }: Journal): Effect[] {
    const plan = this.decided?.value;
    const held = this.next?.writes.filter(({ omitted }) => !omitted) ?? [];
    const waiting = new Set(held.map(writeText));
    const wasReleased = plan && decided?.decision.plan === plan.id && decided.decision.refusal === undefined;
    const unsent = wasReleased
      ? plan.writes.filter(
          (write) => !write.omitted && decided.left.get(writeText(write)) && !waiting.has(writeText(write)),
        )
      : [];
    const terms = decisions.flatMap(({ terms = [] }) => terms);
    return [
      ...terms.flatMap(({ tool, args, omittedBy }): Effect[] =>
        omittedBy ? [{ tool, args, state: "omitted", omittedBy }] : [],
      ),
      ...unsent.map(({ tool, args }): Effect => ({ tool, args, state: "unsent" })),
      ...held.map(({ tool, args }): Effect => ({ tool, args, state: "held" })),
    ];
  }

  /** Adds both plans to the transaction that stores the mission's outcome. */
  store(transaction: Transaction, journal: Journal, outcome: Outcome, next: Plan | undefined): void {
    const { decided } = this;
    if (next) {
      announce(transaction.put(plans, undefined, next), next, { type: "plan", state: "pending", plan: next.id });
      watchExpiry(transaction, next);
    }
    const isFinal = FINAL.has(outcome.status);
    if (!decided || decided.value.outcome || !(isFinal || outcome.status === "diverged")) return;
    const plan = decided.value;
    const isStale = !wasEnacted(journal, plan.id);
    const writes = withStates(plan, journal, next);
    const wasSent = writes.some(({ state }) => state === "done" || state === "declined");
    const state = plan.state === "rejected" ? "rejected" : isStale ? "stale" : wasSent ? "applied" : "unsent";
    transaction.put(plans, decided, { ...plan, writes, state, next: next?.id, outcome: isFinal ? outcome : undefined });
    if (state !== plan.state) announce(transaction, plan, { type: "plan", state, plan: plan.id });
  }
}
