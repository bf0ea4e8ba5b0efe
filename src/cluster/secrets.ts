import type { Collection, Database } from "../ledger/database.ts";

// A client has no config, so it cannot know which fields of an input to mark as secret. Without this, its missions
// would be shown unredacted for as long as they were queued.

const published: Collection<{ id: string; names: string[] }> = { name: "secret-names" };
const ID = "workers";
const FRESH_MS = 5000;

export async function publishSecrets(database: Database, names: readonly string[]): Promise<void> {
  await database.update(published, ID, (current) => {
    const known = current?.value.names ?? [];
    const added = names.filter((name) => !known.includes(name));
    return added.length > 0 ? { id: ID, names: [...known, ...added] } : undefined;
  });
}

/** Gives a function for the names of the secret fields of every worker that has used this store. */
export function publishedSecrets(database: Database): () => Promise<string[]> {
  let latest = { names: Promise.resolve<string[]>([]), until: 0 };
  return () => {
    if (performance.now() < latest.until) return latest.names;
    const names = database.get(published, ID).then((found) => found?.value.names ?? []);
    const asked = { names, until: performance.now() + FRESH_MS };
    names.catch(() => {
      asked.until = 0;
    });
    latest = asked;
    return names;
  };
}
