import type { Database, Loaded } from "./database.ts";
import { segmentId, segments } from "./histories.ts";
import { type MissionRecord, missionKey, missions } from "./missions.ts";
import { MISSIONS_AT_ONCE, type Pruned, pruneAll } from "./prune.ts";
import { KEYED_TOOLS, keyedTools, upToDate } from "./writes/keyed-tools.ts";
import { type Row, rows } from "./writes/rows.ts";
import { termsLeft } from "./writes/terms.ts";

// Erasing is pruning, and then removing what pruning keeps in words: labels, and the text of keys. A row is found by a
// hash of its key, so `already-done` needs none of that.

export interface Erased extends Pick<Pruned, "missions" | "writes" | "plans"> {
  /** The missions that still hold some of the data. They keep their labels, so erasing again takes them up. */
  remaining: { mission: string; tenant?: string | undefined; reason: keyof typeof OBSTACLES }[];
}

export const OBSTACLES = {
  running: "It has been cancelled, and is still settling its writes.",
  "in-doubt": "It has a write in doubt or contradicted, which someone must resolve.",
  "mid-saga":
    "It is in the middle of a saga, whose undos need its data. Let it end, or cancel it, with or without undo.",
  shared: "A later mission of its chat or session, which is not being erased, holds what it read and said.",
};

/** The names of keyed tools are otherwise worked out from the keys' text, where an earlier version stored the rows. */
async function registerKeyedTools(database: Database): Promise<void> {
  await database.update(keyedTools, KEYED_TOOLS, (stored) => upToDate(database, stored?.value));
}

/** By the key of each mission, the rows that it made or holds. A chat's missions share a scope, which is read once. */
async function rowsByMission(database: Database, records: readonly MissionRecord[]): Promise<Map<string, Row[]>> {
  const found = new Map(records.map(({ id }): [string, Row[]] => [id, []]));
  for (const scope of new Set(records.map((record) => record.scope))) {
    for await (const { value: row } of database.scan(rows, `scope/${scope}`))
      for (const id of new Set([row.holder.mission, missionKey(row.mission, row.tenant)])) found.get(id)?.push(row);
  }
  return found;
}

const eraseKey = (database: Database, { id }: Row): Promise<unknown> =>
  database.update(rows, id, (current) =>
    current?.value.prunedAt && current.value.key !== undefined
      ? { ...current.value, key: undefined, terms: termsLeft(current.value, undefined) }
      : undefined,
  );

async function obstacleTo(
  database: Database,
  { prunedAt, erased, segment }: MissionRecord,
  made: readonly Row[],
): Promise<keyof typeof OBSTACLES | undefined> {
  if (!prunedAt) return "running";
  if (!erased) return "in-doubt";
  const isShared = made.some((row) => !row.prunedAt) || (segment && (await database.get(segments, segmentId(segment))));
  return isShared ? "shared" : undefined;
}

/** Erases missions that have ended. Their labels go last, so an erasure that is cut short is finished by the next. */
export async function erase(database: Database, chosen: readonly Loaded<MissionRecord>[], by: string): Promise<Erased> {
  if (chosen.length > 0) await registerKeyedTools(database);
  const { writes, plans } = await pruneAll(database, chosen);
  const total: Erased = { missions: 0, writes, plans, remaining: [] };
  const made = await rowsByMission(
    database,
    chosen.map(({ value }) => value),
  );
  const eraseOne = async ({ value }: Loaded<MissionRecord>): Promise<void> => {
    const { id, mission, tenant } = value;
    const own = made.get(id) ?? [];
    await Promise.all(own.map((row) => eraseKey(database, row)));
    const reason = await obstacleTo(database, (await database.get(missions, id))?.value ?? value, own);
    if (reason) total.remaining.push({ mission, tenant, reason });
    else {
      const erasure = { by, at: Date.now() };
      await database.update(missions, id, (now) => now && { erasure, ...now.value, labels: undefined });
      total.missions++;
    }
  };
  for (let from = 0; from < chosen.length; from += MISSIONS_AT_ONCE)
    await Promise.all(chosen.slice(from, from + MISSIONS_AT_ONCE).map(eraseOne));
  return total;
}
