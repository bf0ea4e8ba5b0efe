import { endingOf, isFault } from "../engine/ending.ts";
import type { CarriedSecrets } from "../engine/secrets.ts";
import { newMissionId } from "../ledger/missions.ts";
import { noUsage, type Outcome } from "../ledger/outcome.ts";
import type { StoredMission } from "../ledger/threads.ts";

// What chats and sessions share when they go on from the store.

/** The carried ones come first and in their order, which is how the stored history counts them. */
export function recallSecrets(secrets: CarriedSecrets, ...from: (StoredMission | undefined)[]): void {
  for (const { job, journal, record } of from.filter((mission) => mission !== undefined)) {
    for (const field of job.secrets ?? []) secrets.learn(field);
    for (const entry of journal) secrets.observe(entry);
    secrets.learn(record.context ?? null);
  }
}

/** The outcome of a message or a program that never had its turn. A caller's mistake is thrown as it is. */
export function unbegun(error: unknown): Outcome {
  if (isFault(error)) throw error;
  return { ...endingOf(error), mission: newMissionId(), usage: noUsage(), effects: [] };
}
