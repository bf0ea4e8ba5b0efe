import type { Limits } from "../../engine/limits.ts";
import type { Collection, Database, Transaction } from "../../ledger/database.ts";
import type { Usage } from "../../ledger/outcome.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";

const NAMES = ["toolCalls", "modelCalls", "tokens", "cost"] as const;

/** What all the missions of a conversation may spend together. */
export type ConversationBudget = Partial<Record<(typeof NAMES)[number], number>>;

const spending: Collection<{ id: string; spent: ConversationBudget }> = { name: "spending" };

export function checkBudget(budget: ConversationBudget = {}): void {
  refuseUnknownOptions("budget", budget, NAMES);
  for (const [name, value] of Object.entries(budget))
    if (value !== undefined && !(Number.isFinite(value) && value >= 0))
      throw new TypeError(`budget.${name} must be a number, at least 0.`);
}

export const amountsOf = ({ toolCalls, modelCalls, inputTokens, outputTokens, cost }: Usage): ConversationBudget => ({
  toolCalls,
  modelCalls,
  tokens: inputTokens + outputTokens,
  cost,
});

/** One conversation's budget, with what it has spent kept in the store. */
export class Allowance {
  private readonly database: Database;
  private readonly id: string;
  private readonly budget: ConversationBudget;

  constructor(database: Database, id: string, budget: ConversationBudget) {
    this.database = database;
    this.id = id;
    this.budget = budget;
  }

  async left(): Promise<ConversationBudget> {
    const spent = (await this.database.get(spending, this.id))?.value.spent ?? {};
    const left: ConversationBudget = {};
    for (const name of NAMES) {
      const most = this.budget[name];
      if (most !== undefined) left[name] = Math.max(0, most - (spent[name] ?? 0));
    }
    return left;
  }

  /** A mission's limits, lowered to what is left. */
  async lowered(limits: Limits): Promise<Partial<Limits>> {
    const left = Object.entries(await this.left()) as [keyof ConversationBudget, number][];
    return Object.fromEntries(left.map(([name, amount]) => [name, Math.min(amount, limits[name])]));
  }

  /** Adds to `transaction` a charge for what `used` has beyond `charged`. False if that is nothing. */
  async charge(transaction: Transaction, used: ConversationBudget, charged: ConversationBudget = {}): Promise<boolean> {
    const more = NAMES.filter((name) => (used[name] ?? 0) > (charged[name] ?? 0));
    if (more.length === 0) return false;
    const current = await this.database.get(spending, this.id);
    const spent = { ...current?.value.spent };
    for (const name of more) spent[name] = (spent[name] ?? 0) + (used[name] ?? 0) - (charged[name] ?? 0);
    transaction.put(spending, current, { id: this.id, spent });
    return true;
  }
}
