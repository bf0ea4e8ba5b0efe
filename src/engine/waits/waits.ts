import { LATEST_TIME } from "../../data/time.ts";
import { addressOf, topTurnOf } from "../../ledger/entries.ts";
import { Stop, subjectFailure } from "../../ledger/outcome.ts";
import { heardIn, mailboxes, signalData } from "../../ledger/signals.ts";
import type { CallRequest, Reply } from "../../lisp/protocol.ts";
import type { Frame, Served, Wait } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { Waiting } from "./parking.ts";

/** By gate and by place, the call that has taken each signal. Its answer may not be in the journal yet. */
const taken = new WeakMap<Gate, Map<number, string>>();

/** When the wait ends. That is fixed when it is first asked for, so that it does not start again with each replay. */
function deadlineOf({ run, journal }: Gate, call: string, { ms, until }: Wait): number {
  const timers = journal.inForce.filter((entry) => entry.type === "timer");
  const timer = timers.findLast((one) => one.call === call);
  if (timer) return timer.until ?? Infinity;
  if (timers.length >= run.limits.waits)
    throw new Stop(subjectFailure("wait-limit", `The mission has used its waits limit of ${run.limits.waits}.`));
  const asked = until ?? (typeof ms === "number" ? run.clock.wall() + ms : undefined);
  const ends = asked === undefined ? undefined : Math.max(0, Math.min(asked, LATEST_TIME));
  journal.record({ type: "timer", call, until: ends });
  return ends ?? Infinity;
}

/** A signal wins if it was stored by the deadline, however late the mission wakes. A later one is kept for another wait. */
async function hear(gate: Gate, call: string, name: string, until: number): Promise<Reply | undefined> {
  const { run, journal } = gate;
  const { database } = run.host;
  const mailbox = (await database.get(mailboxes, run.missionKey))?.value;
  const signals = mailbox?.signals ?? [];
  if (signals.length === 0) return undefined;
  const [heard, calls] = [heardIn(journal, mailbox), taken.get(gate) ?? new Map<number, string>()];
  for (const [place, by] of calls) if (!heard.has(place) && !journal.failedAbove(by)) heard.add(place);
  const place = signals.findIndex((one, at) => one.name === name && !heard.has(at));
  if (place < 0) return undefined;
  if (signals[place].at > until) return { value: null };
  taken.set(gate, calls.set(place, call));
  return { value: { place, data: await signalData(database, run.missionKey, place) } };
}

/** Answers a request to wait if the wait is over, and otherwise throws `Waiting`. */
export async function serveWait(gate: Gate, request: CallRequest, frame: Frame): Promise<Served> {
  const { run, journal, mode } = gate;
  const wait = request.args as Wait;
  if (mode.skipWait) return mode.skipWait(wait);
  await run.ledger();
  // What follows a wait cannot be rehearsed, and the wait must not begin before the writes ahead of it are made.
  if (!gate.mayAct || journal.holdsWithin(topTurnOf(frame.address))) return { reply: { halted: true } };
  const call = addressOf({ turn: frame.address, id: request.id });
  const until = deadlineOf(gate, call, wait);
  // The clock is read first, so that a timeout never wins over a signal that was stored in time.
  const isOver = run.clock.wall() >= until;
  const heard = wait.signal === undefined ? undefined : await hear(gate, call, wait.signal, until);
  if (!heard && !isOver) throw new Waiting(until, wait.signal === undefined ? [] : [wait.signal]);
  gate.forgetReads();
  return { reply: heard ?? { value: null }, at: run.clock.wall() };
}
