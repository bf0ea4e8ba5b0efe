import type { Data, DataMap } from "../../data/data.ts";
import { addressOf, type CallEntry, isHeld, isMade, isWithin, topTurnOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { type Ending, Stop } from "../../ledger/outcome.ts";
import { lastFirst, type Row } from "../../ledger/writes/rows.ts";
import type { CallRequest, Reply, Verdict } from "../../lisp/protocol.ts";
import { preview } from "../../lisp/values/print.ts";
import type { Frame, Run } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { secretsSoFar } from "../secrets.ts";
import { bodyOf, type Span } from "./spans.ts";

const MOST_NAMED = 5;

/**
 * The writes that calls within the span sent, or took over from a failed turn. One that was only answered from the
 * record is still its first caller's.
 */
function writesIn({ run, journal }: Pick<Gate, "run" | "journal">, span: Span): Row[] {
  const held = run.known?.heldBy(run.missionKey) ?? [];
  return lastFirst(held.filter(({ holder }) => holder.attempt === journal.attempt.number && span(holder.address)));
}

const isToBeUndone = ({ state, notUndone }: Row): boolean => state === "done" && notUndone === undefined;

async function undoAll(gate: Gate, rows: readonly Row[]): Promise<void> {
  const { run } = gate;
  try {
    for (const { id } of rows.filter(isToBeUndone)) await run.writes?.undo(id, run.host.grants, "saga");
  } finally {
    gate.forgetReads();
  }
}

const standingAmong = (rows: readonly Row[]): Row[] => rows.filter(({ state }) => state === "done");

function report(rows: readonly Row[]): Reply {
  const undone = rows.filter(({ state }) => state === "undone").length;
  const standing = standingAmong(rows).map(
    ({ tool, args, notUndone = null }): Data => ({ tool, args, why: notUndone }),
  );
  return { value: { undone, standing } };
}

/** A rehearsal's calls hold no rows, so what they were given is found through its journal. */
function givenIn({ run, journal }: Gate, span: Span): Row[] {
  const calls = journal.inForce.filter(isMade).filter((call) => span(addressOf(call)));
  return lastFirst(calls.flatMap(({ write }) => run.known?.get(write.row)?.value ?? []));
}

/** Answers the requests with which a `saga` marks its start and its end. */
export async function serveSaga(gate: Gate, request: CallRequest, frame: Frame): Promise<Reply> {
  if (request.name !== "undo") return { value: null };
  const { journal } = gate;
  const body = bodyOf({ ...request, turn: frame.address });
  // A held write is yet to be made, and undos go last first. Applying the plan comes back to this request.
  if (journal.inForce.some((entry) => isHeld(entry) && body(addressOf(entry)))) return { value: null };
  if (!gate.mayAct) {
    const given = givenIn(gate, body);
    return given.some(isToBeUndone) ? { halted: true } : report(given);
  }
  await undoAll(gate, writesIn(gate, body));
  return report(writesIn(gate, body));
}

/** The bodies of a turn's sagas that did not end well, those of the agents that it called included. */
function failedBodies(journal: Journal, turn: string): Span[] {
  const open = new Map<string, CallEntry>();
  for (const entry of journal.inForce) {
    if (entry.type !== "call" || entry.kind !== "saga" || !isWithin(entry.turn, turn)) continue;
    const began = entry.id.replace(/\d+$/, (own) => String((entry.args as DataMap).began ?? own));
    const address = addressOf({ turn: entry.turn, id: began });
    if (entry.name === "commit") open.delete(address);
    else open.set(address, entry);
  }
  return [...open.values()].map(bodyOf);
}

function noteOf(gate: Gate, rows: readonly Row[]): string {
  const standing = standingAmong(rows);
  if (standing.length === 0) return "";
  const secrets = secretsSoFar(gate.run, gate.journal);
  const named = standing
    .slice(0, MOST_NAMED)
    .map(({ tool, args, notUndone }) => `(tool/${tool} ${preview(secrets.withinCall(args), 200)}): ${notUndone}`);
  const more = standing.length > MOST_NAMED ? [`And ${standing.length - MOST_NAMED} more.`] : [];
  return ["", "These writes of a saga were not undone, and still stand:", ...named, ...more].join("\n");
}

/**
 * For a mission that ran out of time. That stops all its work at once, so no turn could undo its own sagas. As with a
 * lost turn, the ending is journalled first, and a resume only finishes the undoing.
 */
export async function undoOpenSagas(run: Run, journal: Journal, how: Ending): Promise<void> {
  const last = journal.inForce.findLast((entry) => entry.type === "turn");
  if (!last) return;
  const turn = topTurnOf(last.address);
  const bodies = failedBodies(journal, turn);
  const open = writesIn({ run, journal }, (at) => bodies.some((body) => body(at))).filter(isToBeUndone);
  if (open.length > 0 && !journal.at(turn)?.lost) journal.record({ type: "lost", address: turn, how });
  for (const { id } of open) await run.writes?.undo(id, run.host.grants, "saga");
}

const isFailure = ({ status }: Ending): boolean => status === "subject-failure" || status === "provider-failure";

/**
 * Plays a turn, and undoes the sagas that it was lost in: to a limit, to a model's failure, or to another branch. How it
 * was lost is journalled first, since a replay that got past a limit would take undone writes for made.
 */
export async function withSagas(gate: Gate, turn: string, play: () => Promise<Verdict>): Promise<Verdict> {
  const { journal, run } = gate;
  let lost = journal.at(turn)?.lost?.how;
  try {
    const verdict = await play();
    if (!lost && !("error" in verdict)) return verdict;
    lost ??= verdict;
  } catch (error) {
    if (!(error instanceof Stop && isFailure(error.ending)) || run.cancellation.reason !== undefined) throw error;
    lost ??= error.ending;
  }
  const bodies = gate.mayAct && !journal.holdsWithin(topTurnOf(turn)) ? failedBodies(journal, turn) : [];
  const writes = (): Row[] => (bodies.length > 0 ? writesIn(gate, (at) => bodies.some((body) => body(at))) : []);
  if (writes().some(isToBeUndone)) {
    if (!journal.at(turn)?.lost) journal.record({ type: "lost", address: turn, how: lost });
    await undoAll(gate, writes());
  }
  if ("status" in lost) throw new Stop(lost);
  if (!("error" in lost)) return lost;
  return { ...lost, error: { ...lost.error, message: lost.error.message + noteOf(gate, writes()) } };
}
