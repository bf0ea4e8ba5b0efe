import { loadPreludes } from "../tools/preludes/index.ts";
import type { PreludeSet, Versions } from "../tools/preludes/prelude.ts";
import { type Collection, type Database, Transaction } from "./database.ts";

/** By hash, and never removed, so that a mission can go on with the versions that it began with. */
const sources: Collection<{ id: string; source: string }> = { name: "prelude" };

const kept = new WeakMap<PreludeSet, { database: Database; stored: Promise<unknown> }>();

/** Stores a set's sources, once. */
export async function keep(set: PreludeSet | undefined, database: Database): Promise<void> {
  if (!set) return;
  if (kept.get(set)?.database !== database) {
    const transaction = new Transaction();
    for (const { hash, source } of set.preludes) transaction.overwrite(sources, { id: hash, source });
    const stored = database.commit(transaction);
    kept.set(set, { database, stored });
    stored.catch(() => kept.delete(set));
  }
  await kept.get(set)?.stored;
}

const restored = new Map<string, PreludeSet | undefined>();

/** The set that a mission began with. */
export async function restore(versions: Versions, database: Database): Promise<PreludeSet | undefined> {
  const key = JSON.stringify(versions);
  if (!restored.has(key)) {
    const records = await database.getMany(sources, Object.values(versions));
    const specs = Object.keys(versions).map((name, index) => {
      const record = records[index];
      if (!record)
        throw new Error(`The store does not have the version of the prelude ${name} that this mission began with.`);
      return { source: record.value.source };
    });
    restored.set(key, await loadPreludes(specs));
  }
  return restored.get(key);
}
