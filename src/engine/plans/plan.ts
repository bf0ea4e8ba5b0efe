import { digest } from "../../data/canonical.ts";
import { nextOrder } from "../../ledger/database.ts";
import { argsOf, type CallEntry, isMade, lineage, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import type { PlanChanges, PlannedWrite, PlanSummary } from "../../ledger/outcome.ts";
import type { Plan } from "../../ledger/plans.ts";
import { readsAfterWrites } from "../../ledger/program-order.ts";
import type { KnownRows } from "../../ledger/writes/known-rows.ts";
import type { Paused } from "../frame.ts";
import { heldWrites } from "./references.ts";

/** The programs that led to these calls: of their own loops, of the loops above, and of the top one in any case. */
function programsBehind(calls: CallEntry[], journal: Journal): string[] {
  const loopOf = (turn: string): string => turn.slice(0, turn.lastIndexOf("/") + 1);
  const turns = new Set(calls.map(({ turn }) => turn));
  const loops = new Set(["", ...[...turns].flatMap(lineage).map(loopOf)]);
  const programs = journal.inForce.flatMap((entry) =>
    entry.type === "turn" && loops.has(loopOf(entry.address)) && !journal.at(entry.address)?.verdict?.failed
      ? (entry.program ?? [])
      : [],
  );
  return [...new Set([...programs, ...[...turns].map((turn) => journal.at(turn)?.turn?.program ?? "")])];
}

export function plannedWrites(journal: Journal): { writes: PlannedWrite[]; programs: string[] } {
  const held = heldWrites(journal.inForce);
  const programs = new Map(programsBehind(held, journal).map((source, index) => [source, index]));
  const writes = held.map(({ write, turn, line, column }) => {
    const source = journal.at(turn)?.turn?.program ?? "";
    const { row: _row, approval: _approval, ...shown } = write;
    return {
      ...(Object.fromEntries(Object.entries(shown).filter(([, value]) => value !== undefined)) as typeof shown),
      program: programs.get(source) as number,
      line,
      column,
    };
  });
  return { writes, programs: [...programs.keys()] };
}

/** A plan asks as much as any of the writes that it would send. */
export function demandsOf(writes: PlannedWrite[], createdAt: number): Pick<Plan, "approvers" | "expiresAt"> {
  const kept = writes.filter(({ omitted }) => !omitted);
  const approvers = kept.reduce((most, write) => Math.max(most, write.approvers ?? 1), 1);
  const expiresMs = kept.reduce((least, write) => Math.min(least, write.expiresMs ?? Infinity), Infinity);
  return {
    approvers: approvers > 1 ? approvers : undefined,
    expiresAt: expiresMs < Infinity ? createdAt + expiresMs : undefined,
  };
}

export function makePlan(
  record: MissionRecord,
  journal: Journal,
  paused: Paused & { changes?: PlanChanges | undefined },
  createdAt: number,
): Plan {
  const { mission, tenant, subject, secrets } = record;
  const order = nextOrder();
  const planned = plannedWrites(journal);
  return {
    id: `plan-${digest(`${record.id} ${record.epoch} ${order}`).slice(0, 16)}`,
    ...planned,
    ...demandsOf(planned.writes, createdAt),
    complete: paused.complete,
    changes: paused.changes,
    caution: paused.caution,
    order,
    mission,
    missionKey: record.id,
    tenant,
    subject,
    input: argsOf(journal.job),
    readsAfterWrite: readsAfterWrites(journal.inForce).between.map(({ name, args, line }) => ({
      tool: name,
      args,
      line,
    })),
    error: paused.error,
    secrets,
    state: "pending",
    createdAt,
  };
}

export const summaryOf = ({
  id,
  writes,
  programs,
  readsAfterWrite,
  complete,
  changes,
  follows,
  approvers,
  expiresAt,
  caution,
  error,
}: Plan): PlanSummary => ({
  id,
  writes,
  programs,
  readsAfterWrite,
  complete,
  ...(changes && { changes }),
  ...(follows && { follows }),
  ...(approvers && { approvers }),
  ...(expiresAt && { expiresAt }),
  ...(caution && { caution }),
  ...(error && { error }),
});

export const needsAPerson = ({ caution, writes }: PlanSummary): boolean =>
  caution !== undefined ||
  writes.some((write) => write.caution ?? write.references ?? write.approvers ?? write.omitted ?? write.edited);

/** The writes that stand and were made under the mission's earlier plans, in any attempt. */
export function earlierWrites({ entries, decisions }: Journal, known: KnownRows | undefined): PlannedWrite[] {
  const approved = new Set(decisions.flatMap(({ writes, refusal }) => (refusal === undefined ? writes : [])));
  const found = new Map<string, PlannedWrite>();
  for (const { write, line, column } of approved.size > 0 ? entries.filter(isMade) : []) {
    if (found.has(write.row) || known?.get(write.row)?.value.state !== "done" || !approved.has(writeText(write)))
      continue;
    found.set(write.row, {
      tool: write.tool,
      args: write.args,
      key: write.key,
      earlier: true,
      program: 0,
      line,
      column,
    });
  }
  return [...found.values()];
}
