import { writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import { plans } from "../../ledger/plans.ts";
import { type Allowance, counterId, exceeds, type Overdraft, type Share, sum } from "../../ledger/writes/quotas.ts";
import type { Write } from "../../ledger/writes/writes.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { keyText } from "../../tools/arguments.ts";
import { argumentsFor, messageOf, refusal } from "../../tools/call.ts";
import { afterPeriod, amountText, periodAt, type Quota } from "../../tools/quota.ts";
import type { Run } from "../frame.ts";

type Asked = Parameters<typeof writeText>[0];

/** What becomes of a write that is over its quota. */
export type Excess = { caution: Caution; refusal?: undefined } | { refusal: Reply; caution?: undefined };

/** Neither the key nor the amount is quoted, since either may be a secret. The plan shows the arguments beside it. */
export function excessOf({ name, tool }: Write, { share, total }: Overdraft, other?: Caution): Excess {
  const { max, per, over } = tool.spec.quota as Quota;
  const message = `tool/${name} would bring its quota to ${total}, and the most is ${max}${per ? ` per ${per}` : ""}.`;
  if (over === "decline") return { refusal: refusal("declined", `${message} It was not sent.`) };
  return { caution: { reason: "over-quota", message: other ? `${other.message} ${message}` : message, share } };
}

/** The quotas as one pass through a mission meets them. */
export class Quotas {
  private readonly run: Run;
  private readonly journal: Journal;
  /** By counter, what this pass holds for a plan. */
  private readonly held = new Map<string, string>();
  /** By counter, the shares that a reviewer let past. The rest of their plan must not be held again on that account. */
  private readonly waived = new Map<string, string[]>();
  private seen: Promise<Map<string, Share | undefined>> | undefined;

  constructor(run: Run, journal: Journal) {
    this.run = run;
    this.journal = journal;
  }

  /** Gives a refusal if the quota's hooks make no sense of the write. */
  allowance(write: Write, asked: Asked): Allowance | Reply {
    const { caller } = this.run;
    const { quota, formerly } = write.tool.spec as { quota: Quota; formerly?: string[] };
    let key: string | undefined;
    let amount: string | undefined;
    try {
      key = quota.key ? keyText(quota.key(argumentsFor(write), caller)) : "";
      amount = quota.amount ? amountText(quota.amount(argumentsFor(write), caller)) : "1";
      if (key === undefined) throw new Error("its quota.key gave no string or number for these arguments.");
      if (amount === undefined) throw new Error("its quota needs an amount that is a number, 0 or more.");
    } catch (error) {
      return refusal("invalid-arguments", `tool/${write.name} was not called: ${messageOf(error)}`);
    }
    const owner = [caller.tenant ?? null, formerly?.[0] ?? write.name, key];
    let isWaived = false;
    return {
      share: () => ({ counter: counterId(...owner, periodAt(quota, Date.now())), amount }),
      keepUntil: () => afterPeriod(quota, Date.now()),
      admits: async (total, share) => {
        const { counter } = share;
        isWaived = await this.reviewerSawExcess(asked, share);
        return isWaived || !(await exceeds(total, await sum(String(quota.max), ...(this.waived.get(counter) ?? []))));
      },
      reserved: ({ counter }) => {
        if (isWaived && !this.waived.get(counter)?.push(amount)) this.waived.set(counter, [amount]);
      },
    };
  }

  /** For a write that is about to be held: how it stands after those held before it. Nothing is reserved. */
  async preview(write: Write, share: Share, other: Caution | undefined): Promise<Excess | undefined> {
    const held = await sum(this.held.get(share.counter) ?? "0", share.amount);
    const total = await sum(held, await (await this.run.ledger()).used(share.counter));
    const { max } = write.tool.spec.quota as Quota;
    const excess = (await exceeds(total, String(max))) ? excessOf(write, { share, total }, other) : undefined;
    if (!excess?.refusal) this.held.set(share.counter, held);
    return excess;
  }

  /**
   * The stored plan is what a person saw: the journal also has the cautions of rehearsals that nobody was shown. An edit
   * that raises the amount or moves it to another key, and a later period, are excesses that they did not see.
   */
  private async reviewerSawExcess(asked: Asked, { counter, amount }: Share): Promise<boolean> {
    const id = this.journal.decided?.decision.plan;
    if (id === undefined) return false;
    this.seen ??= this.run.host.database
      .get(plans, id)
      .then((plan) => new Map(plan?.value.writes.map((write) => [writeText(write), write.caution?.share])));
    const seen = (await this.seen).get(writeText(asked));
    return seen?.counter === counter && !(await exceeds(amount, seen.amount));
  }
}
