import { type Data, isDataMap } from "../data/data.ts";
import type { Collection, Database, Transaction } from "./database.ts";
import { addressOf } from "./entries.ts";
import type { Journal } from "./journal.ts";
import type { Outcome } from "./outcome.ts";

/** A mission's signals in the order that they were stored. The data of each is at the same place in its `signalLog`. */
export interface Mailbox {
  /** The key of the mission. */
  id: string;
  /** `id` is a digest of the sender's. */
  signals: { name: string; id: string | undefined; at: number }[];
}

export const mailboxes: Collection<Mailbox> = { name: "mailbox" };

export const signalLog = (mission: string): string => `signals/${mission}`;

export const signalData = async (database: Database, mission: string, place: number): Promise<Data> =>
  (await database.log<Data>(signalLog(mission), place, 1))[0];

/** The places of the signals that the mission has been given. One that a failed turn was given is there for the next. */
export function heardIn(journal: Journal): Set<number> {
  const places = new Set<number>();
  for (const entry of journal.inForce) {
    if (entry.type !== "call" || entry.kind !== "wait" || !("value" in entry.reply)) continue;
    const { value } = entry.reply;
    if (isDataMap(value) && !journal.failedAbove(addressOf(entry))) places.add(value.place as number);
  }
  return places;
}

/**
 * The outcome to store for a mission that stops to wait. It is due at once if its signal came while it was stopping, and
 * `transaction` fails if one comes before it is committed: whoever sends one later finds the mission waiting.
 */
export async function mindingSignals(
  database: Database,
  mission: string,
  journal: Journal,
  outcome: Outcome,
  transaction: Transaction,
): Promise<Outcome> {
  if (outcome.status !== "waiting" || outcome.signal === undefined) return outcome;
  const mailbox = await database.get(mailboxes, mission);
  transaction.expect(mailboxes, mission, mailbox);
  const [heard, awaited] = [heardIn(journal), outcome.signals ?? [outcome.signal]];
  const hasCome = mailbox?.value.signals.some(({ name }, place) => awaited.includes(name) && !heard.has(place));
  return hasCome ? { ...outcome, until: Date.now() } : outcome;
}
