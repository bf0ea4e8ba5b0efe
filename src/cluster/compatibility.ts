import type { Data } from "../data/data.ts";
import { differences } from "../engine/fingerprint.ts";
import type { Host } from "../engine/host.ts";
import type { MissionRecord } from "../ledger/missions.ts";
import { type Row, rows } from "../ledger/writes/rows.ts";
import { keyText, validate } from "../tools/arguments.ts";
import { argumentsFor } from "../tools/call.ts";

/** Why this host's config cannot run the mission as it was begun. Empty if it can. */
export function incompatibilities(host: Host, { fingerprint, subject }: MissionRecord): string[] {
  if (fingerprint) return differences(host, fingerprint);
  return subject === "eval" || host.grants.callables.get(subject)?.kind === "agent"
    ? []
    : [`the agent ${subject} is missing`];
}

/** Whether this host's tool would file a recorded write under another key, and so not know that it had been made. */
export async function changesKey({ grants }: Host, row: Row, context: Data | undefined): Promise<boolean> {
  const tool = grants.callables.get(grants.currentName(row.tool));
  if (tool?.kind !== "tool" || row.prunedAt) return false;
  const { once } = tool.spec;
  if (typeof once !== "object" || row.identity !== "business-key")
    return typeof once === "object" || row.identity === "business-key";
  const call = await validate(row.tool, tool, row.given ?? row.args);
  if (!("tool" in call)) return false;
  try {
    return keyText(once.key(argumentsFor(call), { mission: row.mission, tenant: row.tenant, context })) !== row.key;
  } catch {
    return true;
  }
}

/** In words, each tool that would file one of this mission's writes under another key. */
export async function rekeyedTools(host: Host, record: MissionRecord): Promise<string[]> {
  const tools = new Set<string>();
  if (record.epoch === 0) return [];
  for await (const { value: row } of host.database.scan(rows, `scope/${record.scope}`)) {
    if (!tools.has(row.tool) && (await changesKey(host, row, record.context))) tools.add(row.tool);
  }
  return [...tools].map((tool) => `the tool ${tool} would change a recorded key`);
}

/** Why this host must leave a mission queued, if it must. Adopting overlooks a fingerprint, but never a key. */
export async function obstacleTo(host: Host, record: MissionRecord, adopt = false): Promise<string | undefined> {
  const isAdoptable = adopt && incompatibilities(host, { ...record, fingerprint: undefined }).length === 0;
  const problems = [...(isAdoptable ? [] : incompatibilities(host, record)), ...(await rekeyedTools(host, record))];
  return problems.length > 0
    ? `It waits for a worker that fits it: on the last one, ${problems.join(", ")}.`
    : undefined;
}
