import type { Redactor } from "../data/redactor.ts";
import type { Database } from "./database.ts";
import { missionKey, missions, readJournal } from "./missions.ts";
import { secretsIn } from "./secrets.ts";
import type { Row } from "./writes/rows.ts";

export type Owner = { mission: string; tenant?: string | undefined };

const MISSIONS_REMEMBERED = 1000;

/** A mission records which of its fields are secret, so they can be hidden with no config. */
export async function storedSecrets(
  database: Database,
  { mission, tenant }: Owner,
  more: readonly string[] = [],
): Promise<Redactor> {
  const id = missionKey(mission, tenant);
  const record = (await database.get(missions, id))?.value;
  const secrets = [...(record?.secrets ?? []), ...more];
  return secretsIn({
    secrets,
    context: record?.context,
    journal: secrets.length > 0 ? await readJournal(database, id) : [],
  });
}

/** For going through many writes: reads once what a run of them have in common, and forgets it in time. */
export function perMission<T>(read: (owner: Owner) => Promise<T>): (owner: Owner) => Promise<T> {
  const known = new Map<string, Promise<T>>();
  return (owner) => {
    const id = missionKey(owner.mission, owner.tenant);
    const reading = known.get(id) ?? read(owner);
    if (known.set(id, reading).size > MISSIONS_REMEMBERED) known.delete(known.keys().next().value as string);
    return reading;
  };
}

export function redactedRow({ given = null, terms: _hashes, ...row }: Row, secrets: Redactor): Row {
  const parts = [row.args, row.result ?? null, row.key ?? null, row.message ?? null, given];
  const [args, result, key, message] = secrets.withinCall(parts);
  const texts = { key: key ?? undefined, message: message ?? undefined } as Pick<Row, "key" | "message">;
  return { ...row, args, result: row.result === undefined ? undefined : result, ...texts };
}
