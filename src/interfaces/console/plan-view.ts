import { isDataMap } from "../../data/data.ts";
import { differences } from "../../data/differences.ts";
import { toJson } from "../../data/json.ts";
import type { MissionDetail } from "../../ledger/missions.ts";
import type { PlanChanges, PlannedWrite } from "../../ledger/outcome.ts";
import type { Plan } from "../../ledger/plans.ts";
import { secretsIn } from "../../ledger/secrets.ts";
import { missionRow } from "./lookup.ts";
import { type Clipper, Presenter, sample, slice } from "./presenter.ts";
import type { PlanView, ToolTotal } from "./views.ts";

const MOST_AMOUNTS = 4;
const NAMES_A_THING = /(^|[-_])(id|number|order|key)$|Id$/;

/** Whole numbers add up exactly. Others are rounded to the digits that a float can vouch for. */
function sumText(values: number[]): string {
  if (values.every(Number.isInteger)) return String(values.reduce((sum, value) => sum + BigInt(value), 0n));
  return String(Number(values.reduce((sum, value) => sum + value).toPrecision(12)));
}

/** Nobody reads 10,000 rows, but a sum and a largest value show the one that is wrong. */
function totalOf(tool: string, writes: PlannedWrite[], show: Presenter): ToolTotal {
  const all =
    writes.length > 1 ? writes.map(({ args }) => show.redacted(args)).map((args) => (isDataMap(args) ? args : {})) : [];
  const names = Object.keys(all[0] ?? {}).filter(
    (name) => !NAMES_A_THING.test(name) && all.every((args) => typeof args[name] === "number"),
  );
  const amounts = names.slice(0, MOST_AMOUNTS).map((name) => {
    const values = all.map((args) => args[name] as number).sort((a, b) => a - b);
    return { name: show.brief(name), sum: sumText(values), least: String(values[0]), most: String(values.at(-1)) };
  });
  return { tool, count: writes.length, amounts };
}

function totalsOf(writes: PlannedWrite[], show: Presenter): ToolTotal[] {
  const byTool = new Map<string, PlannedWrite[]>();
  for (const write of writes) if (!byTool.get(write.tool)?.push(write)) byTool.set(write.tool, [write]);
  return [...byTool].map(([tool, ofTool]) => totalOf(tool, ofTool, show));
}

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
}

export function planView(plan: Plan, mission: MissionDetail, clipper: Clipper, selection: Selection): PlanView {
  const { id, state, createdAt, complete, next, changes, decision } = plan;
  const show = new Presenter(clipper, secretsIn(mission).learn([plan.input, plan.writes.map(({ args }) => args)]));
  const part = selection.search?.toLowerCase();
  // It searches what is shown, or else a secret could be guessed a letter at a time.
  const isSelected = ({ tool, args }: PlannedWrite): boolean =>
    (selection.tool ?? tool) === tool && (!part || toJson(show.redacted(args)).toLowerCase().includes(part));
  const selected = [...plan.writes.entries()].filter(([, write]) => isSelected(write));
  return {
    id,
    state,
    createdAt,
    complete,
    next,
    mission: missionRow(mission),
    input: show.value(plan.input),
    error: plan.error && show.failure(plan.error),
    decision: decision && {
      by: decision.by,
      at: decision.at,
      note: decision.note ? show.text(decision.note) : undefined,
      resume: decision.resume === true,
    },
    outcome: plan.outcome?.status,
    applyCommand: `onceover plans apply ${id}`,
    repeated: plan.writes.filter(({ repeats }) => repeats).length,
    totals: totalsOf(plan.writes, show),
    writes: slice(selected, selection.from, ([index, write]) => ({
      ...show.call(write),
      number: index + 1,
      repeats: write.repeats,
      place: { program: write.program, line: write.line },
    })),
    programs: programsOf(plan, show),
    readsAfterWrite: show.calls(plan.readsAfterWrite),
    changes: changes && changesOf(changes, show),
  };
}
