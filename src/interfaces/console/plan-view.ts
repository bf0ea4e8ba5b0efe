import type { Client } from "../../api/client.ts";
import { differences } from "../../data/differences.ts";
import { toJson } from "../../data/json.ts";
import { affectedBy, withDependentsOmitted } from "../../engine/plans/amend.ts";
import { asCancelled } from "../../engine/plans/cancel.ts";
import { EXPIRY } from "../../engine/plans/expiry.ts";
import { Journal } from "../../ledger/journal.ts";
import type { MissionDetail } from "../../ledger/missions.ts";
import type { PlanChanges, PlannedWrite } from "../../ledger/outcome.ts";
import { type Plan, REFRESH_FAILED, type Signoff } from "../../ledger/plans.ts";
import { secretsIn } from "../../ledger/secrets.ts";
import { fatesOf } from "./fates.ts";
import { findMission, missionRow, writesOf } from "./lookup.ts";
import { byRows, writeView } from "./plan-writes.ts";
import { type Clipper, Presenter, sample, slice } from "./presenter.ts";
import { grouped, totalsOf } from "./totals.ts";
import type { PlanView, Signature } from "./views.ts";

const changesOf = ({ reads, added, removed }: PlanChanges, show: Presenter): PlanView["changes"] => ({
  reads: sample(reads, (read) => ({
    ...show.call(read),
    differences: sample(differences(show.redacted(read.before), show.redacted(read.after)), (one) => ({
      path: show.brief(one.path),
      before: show.field(one.before),
      after: show.field(one.after),
    })),
  })),
  added: show.calls(added),
  removed: show.calls(removed),
});

function programsOf({ programs, writes }: Plan, show: Presenter): PlanView["programs"] {
  const shown = programs.map((source): PlanView["programs"][number] => ({
    source: show.program(source),
    marks: {},
  }));
  for (const { program, line } of writes) {
    const marks = shown[program]?.marks ?? {};
    marks[line] = (marks[line] ?? 0) + 1;
  }
  return shown;
}

interface Selection {
  from: number;
  tool?: string | undefined;
  search?: string | undefined;
  state?: string | undefined;
  /** The indexes of the writes that the reviewer means to leave out, and to edit. */
  omit: number[];
  edited: number[];
}

/** The writes as they would be if the reviewer approved now. Only its tool could say what an edited one is worth. */
function asAmended({ state, writes }: Plan, selection: Selection): PlannedWrite[] {
  if (state !== "pending") return writes;
  const [omit, edited] = [new Set(selection.omit), new Set(selection.edited)];
  return withDependentsOmitted(
    writes.map((write, index) => ({
      ...write,
      omitted: write.omitted ?? (omit.has(index) ? { by: "you" } : undefined),
      summary: edited.has(index) ? undefined : write.summary,
    })),
  );
}

/** A store from 0.2.0 holds a plan as `approved` if its mission was cancelled while it was being carried out. */
function asEnded(plan: Plan, { state, cancellation }: MissionDetail): Plan {
  return plan.state === "approved" && state === "cancelled" && cancellation ? asCancelled(plan, cancellation) : plan;
}

/** A plan is stored as `rejected` however it was stopped, also after it has sent some of its writes. */
function endingOf({ state, decision, approvals = [], approvers = 1 }: Plan): string {
  if (state !== "rejected") return "approved";
  return decision?.by === EXPIRY ? "expired" : approvals.length >= approvers ? "cancelled" : "rejected";
}

function standingOf(plan: Plan, states: string[]): string {
  if (plan.state === "rejected") return endingOf(plan);
  if (plan.state !== "applied") return plan.state;
  // Once it is pruned, nobody can tell whether its writes were made or declined.
  if (states.length === 0) return "carried-out";
  const kept = states.filter((state) => state !== "omitted");
  if (kept.every((state) => state === "undone")) return "undone";
  if (kept.every((state) => state === "done" || state === "done-before")) return "applied";
  return kept.includes("done") ? "partly-applied" : "not-applied";
}

function stallMessage({ outcome, queue }: MissionDetail): string | undefined {
  return outcome && "error" in outcome ? outcome.error.message : queue?.obstacle;
}

export async function planView(
  client: Client,
  stored: Plan,
  clipper: Clipper,
  selection: Selection,
): Promise<PlanView> {
  const mission = await findMission(client, stored.missionKey);
  const plan = { ...asEnded(stored, mission), writes: asAmended(stored, selection) };
  const { id, state, createdAt, complete, next, changes, decision, writes } = plan;
  const [rows, stall] = await Promise.all([
    state === "pending" ? [] : writesOf(client, mission),
    client.plans.stallOf(plan),
  ]);
  const show = new Presenter(clipper, secretsIn(mission).learn([plan.input, writes.map(({ args }) => args)]));
  const fates = fatesOf(plan, mission.journal, rows);
  const byState = grouped([...writes.entries()], ([index]) => fates[index].state);
  const part = selection.search?.toLowerCase();
  // It searches what is shown, or else a secret could be guessed a letter at a time.
  const isSelected = ([index, { tool, args, caution }]: [number, PlannedWrite]): boolean =>
    (selection.tool ?? tool) === tool &&
    [undefined, fates[index].state, caution && "cautioned"].some((one) => one === selection.state) &&
    (!part || toJson(show.redacted(args)).toLowerCase().includes(part));
  const signed = ({ by, at, note }: Signoff, what = "approved"): Signature => ({
    by,
    at,
    what,
    note: note ? show.text(note) : undefined,
  });
  const message = stall && stallMessage(mission);
  const isLeavingOut = state === "pending" && selection.omit.length > 0;
  return {
    id,
    state: stall ? "stalled" : standingOf(plan, [...byState.keys()]),
    createdAt,
    complete,
    next,
    previous: plan.follows?.plan,
    mission: missionRow(mission),
    input: show.value(plan.input),
    error: plan.error && show.failure(plan.error),
    caution: plan.caution === undefined ? undefined : show.text(byRows(plan.caution)),
    decision: decision && signed(decision, endingOf(plan)),
    approvers: plan.approvers ?? 1,
    approvals: (plan.approvals ?? []).map((one) => signed(one)),
    superseded: (plan.superseded ?? []).map((one) => signed(one)),
    late: (plan.late ?? []).map((one) => signed(one, one.state)),
    retries: (plan.retries ?? []).map((one) => signed(one, "tried again")),
    revision: plan.revision ?? 0,
    expiresAt: state === "pending" ? plan.expiresAt : undefined,
    canBeTold: mission.journal.some((entry) => entry.type === "turn" && entry.reply && !entry.address.includes("/")),
    stall: stall && {
      kind: stall,
      message: message ? show.text(message) : undefined,
      canWaive: mission.reason === REFRESH_FAILED,
    },
    outcome: plan.outcome?.status,
    applyCommand: `onceover plans apply ${id}`,
    repeated: writes.filter(({ repeats }) => repeats).length,
    cautioned: writes.filter(({ caution }) => caution).length,
    tools: Object.fromEntries([...grouped(writes, ({ tool }) => tool)].map(([tool, { length }]) => [tool, length])),
    states: [...byState].map(([state, found]) => ({
      state,
      count: found.length,
      totals: totalsOf(
        found.map(([, write]) => write),
        show,
      ),
    })),
    affected: isLeavingOut
      ? affectedBy(stored.writes, writes, new Journal(mission.journal)).map((index) => index + 1)
      : [],
    writes: slice([...writes.entries()].filter(isSelected), selection.from, ([index, write]) =>
      writeView(write, index, fates[index], show),
    ),
    programs: programsOf(plan, show),
    readsAfterWrite: show.calls(plan.readsAfterWrite),
    changes: changes?.reads.length ? changesOf(changes, show) : undefined,
  };
}
