import type { Runtime } from "../../api/runtime.ts";
import type { Session } from "../../api/session.ts";
import { missionKey, readJournal } from "../../ledger/missions.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import type { Plan } from "../../ledger/plans.ts";
import { flagRepeats } from "./repeats.ts";
import type { Secrecy } from "./secrecy.ts";

/** A mission that a calling model started. */
export interface Case {
  /** `eval`, or an agent's name. */
  readonly subject: string;
  readonly session?: Session | undefined;
  outcome: Outcome;
  /** Every plan that it has stopped at. */
  plans?: string[];
  /** The plan that is yet to be decided, or to be carried out to its end. */
  awaited?: string | undefined;
  /** On the plan that led to this outcome. */
  decision?: Plan["decision"];
  /** Once its plan is applied: whether its session took on its definitions. */
  adopted?: boolean | undefined;
  /** It has moved on since the model was last told of it. */
  isNews?: boolean | undefined;
}

const MOST_CASES = 500;
const LOOK_EVERY_MS = 500;

/** The missions of one caller that wrote or wanted to. It carries out what is decided on them, here or elsewhere. */
export class PendingMissions {
  readonly cases = new Map<string, Case>();
  private readonly runtime: Runtime;
  private readonly scope: string;
  private readonly tenant: string | undefined;
  private readonly secrecy: Secrecy;
  private readonly advancing = new Map<Case, Promise<void>>();
  private recording: Promise<unknown> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;

  constructor(runtime: Runtime, { id, tenant }: { id: string; tenant: string | undefined }, secrecy: Secrecy) {
    this.runtime = runtime;
    this.scope = missionKey(id, tenant);
    this.tenant = tenant;
    this.secrecy = secrecy;
  }

  async open(item: Case): Promise<Case> {
    const { outcome } = item;
    if (outcome.effects.length === 0 && outcome.status !== "planned") return item;
    await this.record(item, outcome);
    const { cases } = this;
    if (cases.size > MOST_CASES) {
      const all = [...cases.values()];
      cases.delete((all.find(({ awaited }) => !awaited) ?? all[0]).outcome.mission);
    }
    return item;
  }

  /** Takes a case as far as the decisions made so far allow. It decides nothing. */
  advance(item: Case): Promise<void> {
    const under = this.advancing.get(item) ?? this.follow(item).finally(() => this.advancing.delete(item));
    this.advancing.set(item, under);
    return under;
  }

  /** One at a time, so that of two plans made together the second knows of the first. */
  private record(item: Case, outcome: Outcome): Promise<void> {
    const recorded = this.recording.then(async () => {
      const waiting = [...this.cases.values()].flatMap((other) =>
        other !== item && other.outcome.status === "planned" ? [other.outcome.plan] : [],
      );
      item.outcome = await flagRepeats(this.runtime.host.database, this.scope, outcome, waiting);
      if (outcome.status === "planned") {
        item.awaited = outcome.plan.id;
        item.plans = [...(item.plans ?? []), item.awaited];
      } else if (outcome.status !== "in-doubt" && outcome.status !== "runtime-failure") item.awaited = undefined;
      this.cases.set(outcome.mission, item);
      this.watch();
    });
    this.recording = recorded.catch(() => {});
    return recorded;
  }

  private async follow(item: Case): Promise<void> {
    const { plans, host } = this.runtime;
    while (item.awaited) {
      const plan = await plans.get(item.awaited);
      if (!plan?.decision || !(plan.outcome || (await this.canGoOn(item)))) return;
      // The plan is already decided, so this only carries that out, or waits for whoever is doing so.
      const outcome = plan.outcome ?? (await plans.apply(plan.id, { by: plan.decision.by }));
      if (this.secrecy.isNeeded)
        (await readJournal(host.database, missionKey(outcome.mission, this.tenant))).forEach(this.secrecy.observe);
      if (outcome.status === "returned") item.adopted = await item.session?.adopt(outcome.mission);
      await this.record(item, outcome);
      item.decision = plan.decision;
      item.isNews = true;
      if (item.awaited === plan.id) return;
    }
  }

  /** A doubt waits for an operator's ruling, and a failure of ours for someone to apply the plan again. */
  private async canGoOn({ outcome }: Case): Promise<boolean> {
    if (outcome.status !== "in-doubt") return outcome.status === "planned";
    const rows = await Promise.all(outcome.rows.map(({ id }) => this.runtime.ledger.get(id)));
    return rows.every((row) => row?.state !== "in-doubt" && row?.state !== "attempted");
  }

  private watch(): void {
    this.timer ??= setInterval(() => {
      const awaited = [...this.cases.values()].filter((item) => item.awaited);
      if (awaited.length === 0 || this.runtime.host.cancellation.reason !== undefined) {
        clearInterval(this.timer);
        this.timer = undefined;
        return;
      }
      // A store that is away is asked again at the next look, and `status` reports its error.
      for (const item of awaited) this.advance(item).catch(() => {});
    }, LOOK_EVERY_MS).unref();
  }
}
