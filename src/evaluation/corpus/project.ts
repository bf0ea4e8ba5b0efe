import type { StoredOptions } from "../../engine/admission.ts";
import { NOT_AS_WRITTEN } from "../../engine/loop/amendments-note.ts";
import { attemptsIn } from "../../engine/loop/precedents.ts";
import { seedOf } from "../../engine/precedent.ts";
import { addressOf, argsOf, type CallEntry, type Entry, isMade, type RequestBody } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { inProgramOrder } from "../../ledger/program-order.ts";
import { bodyOf } from "../../ledger/sagas.ts";
import type { Grants } from "../../tools/grants.ts";
import { CorpusError } from "./corpus-error.ts";
import { FORMAT, isResourceLimit, type RecordedTurn, type Recording, VERSION } from "./recording.ts";
import { shownIn } from "./shown.ts";

// From a journal to a recording, and back.

type MadeCall = CallEntry & { write: NonNullable<CallEntry["write"]> };

/** Each once, however many turns and attempts were given its result, at the place where it was last asked for. */
export function madeCalls(attempts: readonly Journal[]): MadeCall[] {
  const byRow = new Map<string, MadeCall>();
  for (const call of attempts.flatMap(({ inForce }) => inProgramOrder(inForce.filter(isMade)))) {
    byRow.delete(call.write.row);
    byRow.set(call.write.row, call);
  }
  return [...byRow.values()];
}

export const writesOf = (calls: readonly MadeCall[]): Recording["writes"] =>
  calls.map(({ write }) => ({ tool: write.tool, args: write.args }));

/** By each call whose write was undone, where: at its saga's end, or else after all that its turn asked for. */
function undoingsIn(attempts: readonly Journal[], undoneRows: ReadonlySet<string>): Map<CallEntry, string> {
  const undoings = new Map<CallEntry, string>();
  // A write that was sent again had been undone in between.
  const gone = new Set(undoneRows);
  for (const { inForce } of attempts.toReversed()) {
    const ends = inForce.filter(
      (entry): entry is CallEntry => entry.type === "call" && entry.kind === "saga" && entry.name === "undo",
    );
    for (const call of inForce
      .filter(isMade)
      .filter(({ how }) => how === "sent")
      .reverse()) {
      const end = gone.has(call.write.row) && ends.find((one) => bodyOf(one)(addressOf(call)));
      if (gone.has(call.write.row))
        undoings.set(call, end ? addressOf(end) : `${call.turn}/${Number.MAX_SAFE_INTEGER}`);
      gone.add(call.write.row);
    }
  }
  return undoings;
}

function turnsOf({ inForce }: Journal, undoings: ReadonlyMap<CallEntry, string>): RecordedTurn[] {
  const turns = new Map<string, RecordedTurn>();
  for (const entry of inForce) {
    if (entry.type === "turn") {
      const { address, at, edition, seed, program, reply } = entry;
      const said = program === undefined ? { text: reply?.text, cutOff: reply?.cutOff || undefined } : {};
      turns.set(address, {
        address,
        at,
        edition,
        seed,
        model: reply?.model,
        program: program?.split("\n"),
        ...said,
        calls: [],
      });
    } else if (entry.type === "call") {
      const { id, line, at, kind, name, args, reply, how } = entry;
      const repeats =
        how === "cached" || how === "replayed" || (kind === "tool" && !how && "value" in reply) || undefined;
      turns
        .get(entry.turn)
        ?.calls.push({ id, line, at, kind, name, args, reply, repeats, undone: undoings.get(entry) });
    } else if (entry.type === "verdict") {
      const turn = turns.get(entry.address);
      if (turn) [turn.failed, turn.shown] = [entry.error?.reason, shownIn(entry)];
    }
  }
  return [...turns.values()];
}

function endingOf(state: string, outcome: Outcome | undefined): Recording["ending"] {
  if (outcome?.status === "returned") return { status: "returned", value: outcome.value };
  if (outcome?.status !== "subject-failure")
    throw new CorpusError(`It is ${state}. Only one that returned, or that its own program failed, can be replayed.`);
  const { reason, message } = outcome.error;
  if (isResourceLimit(reason) || reason === "tool-call-limit" || reason === "journal-limit")
    throw new CorpusError(`It was ended by its ${reason}, which a replay cannot bring about.`);
  return { status: "subject-failure", error: { reason, message } };
}

function toolsNamed(turns: readonly RecordedTurn[], grants: Grants): string[] {
  const written = turns.flatMap(({ program = [], calls }) => [
    ...(program.join("\n").match(/(?<=tool\/)[^\s()[\]{}",]+/g) ?? []),
    ...calls.flatMap(({ kind, name }) => (kind === "tool" ? name : [])),
  ]);
  const granted = [...new Set(written)].flatMap((name) => grants.find(name) ?? []);
  return [...new Set(granted.filter(({ callable }) => callable.kind === "tool").map(({ name }) => name))].sort();
}

/** It leaves out the mission's context, its prompts, and every digest of its data. It still holds its secrets. */
export function recordingOf(
  record: MissionRecord & { outcome?: Outcome | undefined },
  journal: Journal,
  grants: Grants,
  undoneRows: ReadonlySet<string>,
): Recording {
  if (record.prunedAt) throw new CorpusError("It has been pruned.");
  const ending = endingOf(record.state, record.outcome);
  const { args: _input, ...job } = journal.job;
  const attempts = attemptsIn(journal.entries);
  const undoings = undoingsIn(attempts, undoneRows);
  const turns = turnsOf(journal, undoings);
  const failed = attempts.slice(0, -1);
  const seeded = (attempt: Journal): RecordedTurn[] =>
    turnsOf(attempt, undoings).map((turn) => ({ ...turn, seed: seedOf(attempt, turn), shown: undefined }));
  return {
    format: FORMAT,
    version: VERSION,
    mission: record.mission,
    tenant: record.tenant,
    job,
    input: argsOf(journal.job),
    limits: (record.options as StoredOptions).limits,
    seed: journal.attempt.seed,
    preludes: journal.inForce.find((entry) => entry.type === "preludes")?.versions ?? {},
    tools: toolsNamed(turns, grants),
    earlier: madeCalls(failed).length > 0 ? failed.map(seeded) : undefined,
    turns,
    writes: writesOf(madeCalls(attempts).filter(({ write }) => !undoneRows.has(write.row))),
    ending,
    usage: (record.outcome as Outcome).usage,
  };
}

/** The entries of the recorded mission before its first turn. */
export const openingOf = ({ job, input, seed, turns }: Recording): Entry[] => [
  { type: "job", job: { ...job, args: input } as RequestBody },
  { type: "attempt", number: 1, seed, at: turns[0]?.at ?? 0 },
];

/** The whole of it, but for its verdicts: with none, a turn that failed is played again. */
export function journalOf(recording: Recording): Journal {
  const journal = new Journal(openingOf(recording));
  for (const { address, at, edition, seed, program, text = "", cutOff = false, calls, failed } of recording.turns) {
    // No model is asked, so no prompt need be built.
    if (/(^|\/)1$/.test(address))
      journal.record({ type: "loop", address: address.slice(0, -1), agent: "", briefing: "", task: "" });
    const reply = { text, cutOff, model: "", revision: "", ms: 0 };
    journal.record({ type: "turn", address, asked: "", at, edition, seed, program: program?.join("\n"), reply });
    for (const { repeats: _repeats, undone: _undone, ...call } of calls)
      journal.record({ ...call, type: "call", turn: address, column: 0, ms: 0 });
    if (failed !== undefined && (isResourceLimit(failed) || failed === NOT_AS_WRITTEN.reason))
      journal.record({ type: "verdict", address, failed: true, error: { reason: failed, message: "" } });
  }
  return journal;
}
