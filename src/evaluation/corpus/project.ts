import type { StoredOptions } from "../../engine/admission.ts";
import { argsOf, isMade, type RequestBody } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { inProgramOrder } from "../../ledger/program-order.ts";
import type { Grants } from "../../tools/grants.ts";
import { CorpusError, FORMAT, isResourceLimit, type RecordedTurn, type Recording, VERSION } from "./recording.ts";

// From a journal to a recording, and back.

/** Each once, however many turns were given its result. */
export function writesMade({ inForce }: Journal): Recording["writes"] {
  const byRow = new Map<string, Recording["writes"][number]>();
  for (const { write } of inProgramOrder(inForce.filter(isMade)))
    byRow.set(write.row, { tool: write.tool, args: write.args });
  return [...byRow.values()];
}

function turnsOf({ inForce }: Journal): RecordedTurn[] {
  const turns = new Map<string, RecordedTurn>();
  const rows = new Set<string>();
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
      const { id, line, at, kind, name, args, reply } = entry;
      turns.get(entry.turn)?.calls.push({ id, line, at, kind, name, args, reply, afterWrites: rows.size || undefined });
      if (isMade(entry)) rows.add(entry.write.row);
    } else if (entry.type === "verdict" && entry.error) {
      const turn = turns.get(entry.address);
      if (turn) turn.failed = entry.error.reason;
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
): Recording {
  if (record.prunedAt) throw new CorpusError("It has been pruned.");
  const ending = endingOf(record.state, record.outcome);
  const { args: _input, ...job } = journal.job;
  const turns = turnsOf(journal);
  return {
    format: FORMAT,
    version: turns.some(({ seed }) => seed !== undefined) ? VERSION : 1,
    mission: record.mission,
    tenant: record.tenant,
    job,
    input: argsOf(journal.job),
    limits: (record.options as StoredOptions).limits,
    seed: journal.attempt.seed,
    preludes: journal.inForce.find((entry) => entry.type === "preludes")?.versions ?? {},
    tools: toolsNamed(turns, grants),
    turns,
    writes: writesMade(journal),
    ending,
    usage: (record.outcome as Outcome).usage,
  };
}

/** The journal of the recorded mission before its first turn. */
export function openingOf({ job, input, seed, turns }: Recording): Journal {
  return new Journal([
    { type: "job", job: { ...job, args: input } as RequestBody },
    { type: "attempt", number: 1, seed, at: turns[0]?.at ?? 0 },
  ]);
}

/** The whole of it, but for its verdicts: with none, a turn that failed is played again. */
export function journalOf(recording: Recording): Journal {
  const journal = openingOf(recording);
  for (const { address, at, edition, seed, program, text = "", cutOff = false, calls, failed } of recording.turns) {
    // No model is asked, so no prompt need be built.
    if (/(^|\/)1$/.test(address))
      journal.record({ type: "loop", address: address.slice(0, -1), agent: "", briefing: "", task: "" });
    const reply = { text, cutOff, model: "", revision: "", ms: 0 };
    journal.record({ type: "turn", address, asked: "", at, edition, seed, program: program?.join("\n"), reply });
    for (const call of calls) journal.record({ ...call, type: "call", turn: address, column: 0, ms: 0 });
    if (failed !== undefined && isResourceLimit(failed))
      journal.record({ type: "verdict", address, failed: true, error: { reason: failed, message: "" } });
  }
  return journal;
}
