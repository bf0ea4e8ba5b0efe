import { type Data, type DataMap, isDataMap } from "../data/data.ts";
import type { Collection, Database, Transaction } from "./database.ts";
import { addressOf } from "./entries.ts";
import { Journal } from "./journal.ts";
import type { Outcome } from "./outcome.ts";
import { followsUndoneWrite } from "./sagas.ts";

/** A mission's signals in the order that they were stored. The data of each is at the same place in its `signalLog`. */
export interface Mailbox {
  /** The key of the mission. */
  id: string;
  /** `id` is a digest of the sender's. */
  signals: { name: string; id: string | undefined; at: number; by?: string | undefined }[];
}

export const mailboxes: Collection<Mailbox> = { name: "mailbox" };

export const signalLog = (mission: string): string => `signals/${mission}`;

export const signalData = async (database: Database, mission: string, place: number): Promise<Data> =>
  (await database.log<Data>(signalLog(mission), place, 1))[0];

/** The journal as each attempt before the latest left it. */
const earlierAttempts = ({ entries }: Journal): Journal[] =>
  entries.flatMap((entry, at) =>
    entry.type === "attempt" && entry.number > 1 ? new Journal(entries.slice(0, at)) : [],
  );

/** The places of the signals that came after a failed attempt's saga had waited for them, and before the next attempt. */
function tooLate(latest: Journal, { signals }: Mailbox): number[] {
  const starts = latest.entries.flatMap((entry) => (entry.type === "attempt" && entry.number > 1 ? entry.at : []));
  return earlierAttempts(latest).flatMap((journal, index) => {
    const awaited = journal.inForce.flatMap((entry) =>
      entry.type === "call" && entry.kind === "wait" && followsUndoneWrite(journal, entry)
        ? (entry.args as DataMap).signal
        : [],
    );
    return signals.flatMap(({ name, at }, place) => (awaited.includes(name) && at <= starts[index] ? place : []));
  });
}

/**
 * The places of the signals that are used up. One that a failed turn was given is there for the next, unless it may be
 * the answer to a write that has been undone: the bank's word on one charge says nothing of the next.
 */
export function heardIn(latest: Journal, mailbox: Mailbox | undefined): Set<number> {
  const places = new Set(mailbox && tooLate(latest, mailbox));
  for (const journal of [...earlierAttempts(latest), latest]) {
    for (const entry of journal.inForce) {
      if (entry.type !== "call" || entry.kind !== "wait" || !("value" in entry.reply)) continue;
      const { value } = entry.reply;
      if (!isDataMap(value)) continue;
      const stands = journal === latest && !journal.failedAbove(addressOf(entry));
      if (stands || followsUndoneWrite(journal, entry)) places.add(value.place as number);
    }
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
  const [heard, awaited] = [heardIn(journal, mailbox?.value), outcome.signals ?? [outcome.signal]];
  const hasCome = mailbox?.value.signals.some(({ name }, place) => awaited.includes(name) && !heard.has(place));
  return hasCome ? { ...outcome, until: Date.now() } : outcome;
}
