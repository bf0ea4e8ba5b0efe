import { sameData } from "../../data/canonical.ts";
import { argsOf, type Entry, type RequestBody, type TurnEntry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { readJournal } from "../../ledger/missions.ts";
import type { KnownRows } from "../../ledger/writes/known-rows.ts";
import { subjectOf } from "../admission.ts";
import type { Frame } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { FailedRun, Precedent, type Resumes, seedOf } from "../precedent.ts";

// Finds the earlier run, if there is one, that a turn resumes.

/** By journal, the attempts that came before its latest. */
const pastAttempts = new WeakMap<Journal, Journal[]>();
/** By the key and the epoch of each failed mission of a session, its attempts. */
const sessionAttempts = new WeakMap<KnownRows, Map<string, Journal[]>>();

export function attemptsIn(entries: readonly Entry[]): Journal[] {
  const attempts: Entry[][] = [];
  let job: Entry | undefined;
  for (const entry of entries) {
    if (entry.type === "job") job = entry;
    else if (entry.type === "attempt") attempts.push([job as Entry, entry]);
    else attempts.at(-1)?.push(entry);
  }
  return attempts.map((attempt) => new Journal(attempt));
}

/** Oldest first. */
async function attemptsOf({ run, journal }: Gate, known: KnownRows, mission: string): Promise<Journal[]> {
  if (mission === run.missionKey) {
    if (!pastAttempts.has(journal))
      pastAttempts.set(journal, journal.attempt.number > 1 ? attemptsIn(journal.entries).slice(0, -1) : []);
    return [...(pastAttempts.get(journal) as Journal[]), journal];
  }
  const read = sessionAttempts.get(known) ?? new Map<string, Journal[]>();
  sessionAttempts.set(known, read);
  const key = `${mission} ${known.missions.failed.get(mission)}`;
  if (!read.has(key)) read.set(key, attemptsIn(await readJournal(run.host.database, mission)));
  return read.get(key) as Journal[];
}

/** Gives a function that finds the precedent for the turn at an address. It reads each run once. */
function precedentFinder(gate: Gate, known: KnownRows) {
  const found = new Map<string, Precedent>();
  return async function find(resumes: Resumes, to: string): Promise<Precedent | undefined> {
    const { mission, attempt, address } = resumes;
    const key = `${mission} ${attempt} ${address} ${to}`;
    if (found.has(key)) return found.get(key);
    const journal = (await attemptsOf(gate, known, mission)).find((one) => one.attempt.number === attempt);
    if (!journal) return undefined;
    const run = new FailedRun({ mission, journal }, address, to, known);
    const resumed: Precedent[] = [];
    for (const [at, earlier] of run.resumptions) {
      const precedent = await find(earlier, at);
      if (precedent) resumed.push(precedent);
    }
    return found.set(key, new Precedent(run, resumed)).get(key);
  };
}

/** A turn that 0.2.0 stored has only `asked`, which starts with its loop's identity. */
const isOf = ({ task, asked }: TurnEntry, loop: Task): boolean =>
  task === undefined ? asked.startsWith(`${loop.identity} `) : task === loop.task;

const isSameJob = (one: RequestBody, other: RequestBody): boolean =>
  subjectOf(one) === subjectOf(other) && sameData(argsOf(one), argsOf(other));

/** What tells one call of an agent from another. */
export interface Task {
  /** Of its input and its model, so that a recalled reply answers the same question. Empty for the top loop. */
  identity: string;
  /** Of its input alone. */
  task?: string | undefined;
}

/** The turn that the run above this one took here, if that is being resumed. No model is asked for it again. */
export function inheritedTurn({ precedent, address }: Frame, loop: Task, asked: string): TurnEntry | undefined {
  const turn = precedent?.turn(address);
  return turn && isOf(turn, loop) ? { ...turn, address, asked } : undefined;
}

/** A session ends its doubts at its next write. That is too late for a program that is sent again: it has read afresh. */
async function endOwnDoubts(gate: Gate, known: KnownRows, program: string): Promise<void> {
  const { run } = gate;
  if (run.writes) return;
  for (const mission of new Set(known.unsettled.map(({ value }) => value.holder.mission))) {
    const attempts = await attemptsOf(gate, known, mission);
    const entries = attempts.flatMap(({ inForce }) => inForce);
    if (entries.some((entry) => entry.type === "turn" && entry.program?.trim() === program)) await run.ledger();
  }
}

/** A new turn, made to resume the failed run of the same program that got furthest. */
export async function resuming(gate: Gate, loop: Task, draft: TurnEntry): Promise<TurnEntry> {
  const { run, journal } = gate;
  const { known } = run;
  const program = draft.program?.trim();
  if (!known || program === undefined) return draft;
  await endOwnDoubts(gate, known, program);
  const orphans = gate.orphans();
  const precedentOf = precedentFinder(gate, known);
  let best = { turn: draft, writes: 1 };
  for (const mission of new Set([...orphans.values()].map(({ holder }) => holder.mission))) {
    for (const attempt of await attemptsOf(gate, known, mission)) {
      for (const earlier of attempt.inForce) {
        if (earlier.type !== "turn" || earlier.program?.trim() !== program || !isOf(earlier, loop)) continue;
        const { address, at } = earlier;
        if (attempt === journal && !journal.failedAbove(address)) continue;
        if (mission !== run.missionKey && loop.identity === "" && !isSameJob(attempt.job, journal.job)) continue;
        const resumes = { mission, attempt: attempt.attempt.number, address };
        const { rows } = (await precedentOf(resumes, draft.address)) as Precedent;
        if (rows.size < best.writes || ![...rows].some((id) => orphans.has(id))) continue;
        best = {
          turn: { ...draft, at, edition: earlier.edition, seed: seedOf(attempt, earlier), resumes },
          writes: rows.size,
        };
      }
    }
  }
  return best.turn;
}

/** The frame in which a recorded turn is played. */
export async function framed(gate: Gate, frame: Frame, { seed, resumes }: TurnEntry): Promise<Frame> {
  const { known } = gate.run;
  if (!resumes || !known) return seed === undefined && frame.precedent ? { ...frame, precedent: undefined } : frame;
  return { ...frame, precedent: await precedentFinder(gate, known)(resumes, frame.address) };
}
