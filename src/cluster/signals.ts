import { digest } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import { shareIdentity } from "../data/error-identity.ts";
import { type Database, type Loaded, Transaction } from "../ledger/database.ts";
import { announce } from "../ledger/events.ts";
import { cancellations, type MissionRecord, missions } from "../ledger/missions.ts";
import { mailboxes, signalLog } from "../ledger/signals.ts";
import { requeue } from "./scheduler.ts";

/** For one mission. A mailbox is rewritten with each signal, so it must stay small. */
const MOST_SIGNALS = 1000;

export interface Signal {
  name: string;
  id: string | undefined;
  data: Data;
  by?: string | undefined;
}

/** `ended`: the mission has returned or was cancelled for good, so nothing could hear the signal. */
export type SignalStatus = "stored" | "duplicate" | "ended";

export class SignalError extends Error {
  override readonly name = "SignalError";
}
shareIdentity(SignalError, "SignalError");

/** Stores a signal, and in the same commit queues a mission that waits for it. Gives nothing if there is no mission. */
export async function storeSignal(
  database: Database,
  mission: string,
  { name, id: given, data, by }: Signal,
): Promise<{ status: SignalStatus; woken?: Loaded<MissionRecord> } | undefined> {
  const id = given === undefined ? undefined : digest(given);
  for (;;) {
    const [current, mailbox, cancellation] = await Promise.all([
      database.get(missions, mission),
      database.get(mailboxes, mission),
      database.get(cancellations, mission),
    ]);
    if (!current) return undefined;
    const record = current.value;
    const signals = mailbox?.value.signals ?? [];
    if (id !== undefined && signals.some((one) => one.id === id && one.name === name)) return { status: "duplicate" };
    if (record.state === "returned" || record.prunedAt || cancellation) return { status: "ended" };
    if (signals.length >= MOST_SIGNALS)
      throw new SignalError(`The mission ${record.mission} has had ${MOST_SIGNALS} signals, which is the most.`);
    const transaction = announce(new Transaction(), record, { type: "signal", name })
      .put(mailboxes, mailbox, { id: mission, signals: [...signals, { name, id, at: Date.now(), by }] })
      .append(signalLog(mission), data);
    if (record.state === "waiting" && record.wait?.signals?.includes(name)) {
      const woken = await requeue(database, current, {}, transaction);
      if (woken) return { status: "stored", woken };
    } else if ((await database.commit(transaction.expect(missions, mission, current))) !== undefined) {
      return { status: "stored" };
    }
  }
}
