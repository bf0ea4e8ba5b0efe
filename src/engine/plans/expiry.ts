import { type Database, type Loaded, Transaction } from "../../ledger/database.ts";
import type { PlanSummary } from "../../ledger/outcome.ts";
import { expiries, type Plan, plans } from "../../ledger/plans.ts";
import { settled } from "./settle.ts";

/** Who is recorded as having rejected a plan that expired. */
export const EXPIRY = "expiry";

export const isOverdue = ({ value: { state, expiresAt = Infinity }, now }: Loaded<Plan>): boolean =>
  state === "pending" && now >= expiresAt;

export function expired(database: Database, plan: Plan, transaction: Transaction): Promise<Plan> {
  const decision = { by: EXPIRY, at: Date.now(), note: "Nobody decided it in time." };
  return settled(database, plan, "rejected", decision, transaction);
}

/** The plan as it stands, which is rejected if its time is up. */
export async function upToDate(database: Database, loaded: Loaded<Plan>): Promise<Plan> {
  if (!isOverdue(loaded)) return loaded.value;
  const plan = await database.update(plans, loaded.value.id, (current, transaction) =>
    current && isOverdue(current) ? expired(database, current.value, transaction) : undefined,
  );
  return (plan ?? loaded).value;
}

/** For a plan in a recorded outcome. If the store is away, that outcome stands: nobody can approve the plan either. */
export async function hasExpired(database: Database, { id, expiresAt }: PlanSummary): Promise<boolean> {
  if (expiresAt === undefined) return false;
  const current = database.get(plans, id).then((loaded) => loaded && upToDate(database, loaded));
  return (await current.catch(() => undefined))?.state === "rejected";
}

/** Has `expireDue` look at the plan when its time is up. */
export function watchExpiry(transaction: Transaction, { id, expiresAt: at }: Plan): void {
  if (at === undefined) return;
  transaction.put(expiries, undefined, { id: `${id}@${at}`, order: at.toString(36).padStart(11, "0"), at });
}

/** Rejects every plan whose time is up. */
export async function expireDue({ whole: database }: Database): Promise<void> {
  for await (const due of database.scan(expiries, "all", { limit: 1 })) {
    if (due.value.at > due.now) return;
    const plan = await database.get(plans, due.value.id.split("@")[0]);
    if (plan) await upToDate(database, plan);
    await database.commit(new Transaction().remove(expiries, due.value.id, due));
  }
}
