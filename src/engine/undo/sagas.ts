import type { Data } from "../../data/data.ts";
import { addressOf, isHeld, isMade, topTurnOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { type Ending, Stop } from "../../ledger/outcome.ts";
import { bodyOf, type Span } from "../../ledger/sagas.ts";
import { lastFirst, type Row } from "../../ledger/writes/rows.ts";
import type { CallRequest, Reply, Verdict } from "../../lisp/protocol.ts";
import { preview } from "../../lisp/values/print.ts";
import type { Frame, Run } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { secretsSoFar } from "../secrets.ts";
import { inUnfinishedSagas, isToBeUndone, madeWithin } from "./unfinished.ts";

const MOST_NAMED = 5;

const rowsHeld = (run: Run): Row[] => run.known?.heldBy(run.missionKey) ?? [];

const writesIn = ({ run, journal }: Gate, span: Span): Row[] => madeWithin(rowsHeld(run), journal, span);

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
  const open = inUnfinishedSagas(rowsHeld(run), journal, turn).filter(isToBeUndone);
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
  const mayUndo = gate.mayAct && !journal.holdsWithin(topTurnOf(turn));
  const writes = (): Row[] => (mayUndo ? inUnfinishedSagas(rowsHeld(run), journal, turn) : []);
  if (writes().some(isToBeUndone)) {
    if (!journal.at(turn)?.lost) journal.record({ type: "lost", address: turn, how: lost });
    await undoAll(gate, writes());
  }
  if ("status" in lost) throw new Stop(lost);
  if (!("error" in lost)) return lost;
  return { ...lost, error: { ...lost.error, message: lost.error.message + noteOf(gate, writes()) } };
}
