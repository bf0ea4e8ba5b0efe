import { changesKey, incompatibilities, rekeyedTools } from "../../../cluster/compatibility.ts";
import type { Host } from "../../../engine/host.ts";
import { renameAdvice } from "../../../engine/renames.ts";
import { type MissionState, missions } from "../../../ledger/missions.ts";
import { KEYED_TOOLS, keyedTools, upToDate } from "../../../ledger/writes/keyed-tools.ts";
import { rows } from "../../../ledger/writes/rows.ts";
import type { Check, Finding } from "./check.ts";

const WAITING: MissionState[] = ["queued", "running", "interrupted", "waiting", "planned", "in-doubt", "diverged"];
const MOST_NAMED = 3;
/** Business keys hold for ever, and a changed function shows in any of them, so the newest stand for the rest. */
const NEWEST_WRITES = 10_000;

/** Each problem, with how many things have it and the names of the first few. */
class Problems {
  private readonly found = new Map<string, { count: number; names: string[] }>();

  note(problem: string, name: string): void {
    const { count, names } = this.found.get(problem) ?? { count: 0, names: [] };
    this.found.set(problem, { count: count + 1, names: [...names, name].slice(0, MOST_NAMED) });
  }

  findings(say: (problem: string, count: number, names: string) => string, otherwise: string): Finding[] {
    if (this.found.size === 0) return [{ status: "ok", message: otherwise }];
    return [...this.found].map(([problem, { count, names }]) => ({
      status: "fail",
      message: say(problem, count, names.join(", ") + (count > names.length ? ", …" : "")),
    }));
  }
}

async function strandings(host: Host): Promise<Finding[]> {
  const problems = new Problems();
  let waiting = 0;
  for (const state of WAITING) {
    for await (const { value: record } of host.database.scan(missions, `state/${state}`)) {
      waiting++;
      for (const problem of [...incompatibilities(host, record), ...(await rekeyedTools(host, record))])
        problems.note(problem, record.mission);
    }
  }
  return problems.findings(
    (problem, count, names) => `It would strand ${count} waiting (${names}): ${problem}.`,
    `It fits every waiting mission (${waiting}).`,
  );
}

async function changedKeys(host: Host): Promise<Finding[]> {
  const { database, grants } = host;
  const problems = new Problems();
  const newest = await database.list(rows, "all", { newestFirst: true, limit: NEWEST_WRITES });
  const keyed = newest
    .map(({ value }) => value)
    .filter(({ identity, tool }) => identity === "business-key" && grants.callables.has(grants.currentName(tool)));
  const makers = await database.getMany(
    missions,
    keyed.map(({ holder }) => holder.mission),
  );
  for (const [index, row] of keyed.entries()) {
    if (await changesKey(host, row, makers[index]?.value.context)) problems.note(row.tool, row.id);
  }
  return problems.findings(
    (tool, count, ids) =>
      `The tool ${tool} would change ${count} recorded keys (${ids}), and could make those writes again.`,
    `It changes no recorded key (${keyed.length} checked, among the newest ${NEWEST_WRITES} writes).`,
  );
}

async function missingTools({ database, grants, renames }: Host): Promise<Finding[]> {
  const { names } = await upToDate(database, (await database.get(keyedTools, KEYED_TOOLS))?.value);
  const missing = renames?.unaccounted(names, grants) ?? [];
  if (missing.length === 0)
    return [{ status: "ok", message: `It accounts for every keyed tool that the store knows (${names.length}).` }];
  return missing.map((tool) => ({
    status: "fail",
    message: `The store has business keys of the tool ${tool}, which this config lacks. ${renameAdvice(tool)}`,
  }));
}

/** What deploying this config would do to the work that is already in the store. It changes nothing. */
export const checkPending: Check = async ({ runtime, absent }) => {
  if (absent) return { status: "fail", message: `There is no ledger in ${absent} to check against.` };
  if (runtime instanceof Error) return { status: "skip", message: "It needs the config." };
  return [
    ...(await strandings(runtime.host)),
    ...(await changedKeys(runtime.host)),
    ...(await missingTools(runtime.host)),
  ];
};
