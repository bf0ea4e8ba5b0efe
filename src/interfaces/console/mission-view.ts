import type { Client } from "../../api/client.ts";
import { argsOf } from "../../ledger/entries.ts";
import type { MissionDetail } from "../../ledger/missions.ts";
import { noUsage } from "../../ledger/outcome.ts";
import { knowsItsSecrets, secretsIn } from "../../ledger/secrets.ts";
import { stateOf } from "./fates.ts";
import { historyOf, type Line } from "./history.ts";
import { missionRow, writesOf } from "./lookup.ts";
import { type Clipper, Presenter, SAMPLE_ITEMS, slice } from "./presenter.ts";
import { STEP_TESTS, stepOf, usageOf } from "./steps.ts";
import { grouped } from "./totals.ts";
import { type MissionView, type Spending, STEP_FILTERS, type StepFilter } from "./views.ts";

function isToolCall({ entry, row, recalled, superseded }: Line): boolean {
  if (entry.type !== "call" || recalled) return false;
  return row !== undefined || entry.how === "read" || entry.how === "sent" || (entry.how === "held" && !superseded);
}

/** A mission's record has only its latest attempt's. */
function spendingIn(lines: Line[]): Spending {
  const total = noUsage();
  for (const line of lines)
    for (const [name, amount] of Object.entries(usageOf(line) ?? {})) total[name as keyof Spending] += amount;
  return { ...total, toolCalls: lines.filter(isToolCall).length };
}

/** A row's mission is named `BATCH/ROW`, and either part can hold a slash. */
async function batchOf(client: Client, { mission, tenant, queue }: MissionDetail): Promise<string | undefined> {
  for (let end = queue?.batch ? mission.lastIndexOf("/") : 0; end > 0; end = mission.lastIndexOf("/", end - 1))
    if (await client.cluster.batch(mission.slice(0, end), { tenant })) return mission.slice(0, end);
  return undefined;
}

export async function missionView(
  client: Client,
  mission: MissionDetail,
  clipper: Clipper,
  { steps: filter, from }: { steps: StepFilter; from: number },
): Promise<MissionView> {
  const { outcome, journal, cancellation, undo } = mission;
  const [writes, batch] = await Promise.all([writesOf(client, mission), batchOf(client, mission)]);
  const show = new Presenter(
    clipper,
    secretsIn(mission).learn(writes.map(({ args, result }) => [args, result ?? null])),
  );
  const { lines, workingMs } = historyOf(journal, writes, outcome);
  const job = journal.findLast((entry) => entry.type === "job")?.job;
  const counts = STEP_FILTERS.map((name) => [name, lines.filter(STEP_TESTS[name]).length]);
  // Another mission's doubt stops this one too, if they share a business key.
  const borrowed =
    outcome?.status === "in-doubt" ? outcome.rows.filter(({ id }) => !writes.some((own) => own.id === id)) : [];
  const doubts = [...writes.filter(({ state, contradicted }) => state === "in-doubt" || contradicted), ...borrowed];
  const row = missionRow(mission);
  return {
    ...row,
    usage: row.pruned || lines.length === 0 ? row.usage : spendingIn(lines),
    attempts: journal.findLast((entry) => entry.type === "attempt")?.number ?? 0,
    input: job && knowsItsSecrets(mission) ? show.value(argsOf(job)) : undefined,
    value: outcome?.status === "returned" && !row.pruned ? show.value(outcome.value) : undefined,
    error: outcome && "error" in outcome ? show.failure(outcome.error) : undefined,
    obstacle: mission.state === "queued" ? mission.queue?.obstacle : undefined,
    wait: mission.state === "waiting" ? mission.wait : undefined,
    cancellation,
    undo,
    signals: (mission.signals ?? []).flatMap(({ name, by, at }) => (by ? { name, by, at } : [])).slice(-SAMPLE_ITEMS),
    batch,
    labels: Object.entries(mission.labels ?? {}).map(([name, value]) => show.brief(`${name}: ${value}`)),
    writes: Object.fromEntries([...grouped(writes, stateOf)].map(([state, { length }]) => [state, length])),
    notUndone: writes.filter(({ notUndone }) => notUndone !== undefined).length,
    doubts: doubts.slice(0, SAMPLE_ITEMS).map(({ id, tool }) => ({ id, tool })),
    workingMs,
    stepCounts: Object.fromEntries(counts),
    steps: slice(lines.filter(STEP_TESTS[filter]), from, (line) => stepOf(line, show)),
  };
}
