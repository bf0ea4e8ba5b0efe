import { setTimeout as sleep } from "node:timers/promises";
import { erasing, polls } from "../cluster/polls/record.ts";
import { cancelMission } from "../engine/plans/cancel.ts";
import { isMidSaga } from "../engine/undo/unfinished.ts";
import { type Database, type Loaded, Transaction } from "../ledger/database.ts";
import { type Erased, erase } from "../ledger/erase.ts";
import { checkedLabels, hasLabels, type Labels } from "../ledger/labels.ts";
import { isPrunable, type MissionRecord, missionKey, missions } from "../ledger/missions.ts";
import { isOwned } from "../ledger/owner.ts";
import { termIndex, termOf } from "../ledger/terms.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";

export interface Erasure {
  /** Every mission that has all of these. */
  labels?: Labels | undefined;
  /** One mission, which need have no labels. */
  mission?: string | undefined;
  /** With labels and no tenant, the missions of every tenant are erased. */
  tenant?: string | undefined;
  by: string;
}

const SETTLING = { mostMs: 5000, lookMs: 25 };

export const labelIndex = (labels: Labels): string => termIndex(termOf(Object.values(labels)[0]));

async function chosenBy(database: Database, erasure: Erasure): Promise<Loaded<MissionRecord>[]> {
  const { mission, tenant } = erasure;
  const labels = checkedLabels(erasure.labels);
  const isChosen = (record: MissionRecord): boolean =>
    hasLabels(record.labels, labels) && (tenant ?? record.tenant) === record.tenant;
  if (mission === undefined && labels) return database.list(missions, labelIndex(labels), {}, isChosen);
  if (mission === undefined) throw new TypeError('erase needs labels, as in { customer: "c-7" }, or a mission.');
  const named = await database.get(missions, missionKey(mission, tenant));
  return named && isChosen(named.value) ? [named] : [];
}

const hasEnded = (record: MissionRecord): boolean => record.prunedAt !== undefined || isPrunable(record);

/** A vote with no quorum counts as ended, but a person can still pick its winner. */
const mayGoOn = (record: MissionRecord): boolean => !hasEnded(record) || record.state === "diverged";

/** A mission that could still go on needs its data, so it is cancelled, and given a while to settle its writes. */
async function ended(database: Database, first: Loaded<MissionRecord>, by: string): Promise<Loaded<MissionRecord>> {
  const { id } = first.value;
  let current = first;
  for (let waitedMs = 0; !hasEnded(current.value); waitedMs += SETTLING.lookMs) {
    current = (await cancelMission(database, id, by)) ?? current;
    if (!isOwned(current) || waitedMs >= SETTLING.mostMs) break;
    await sleep(SETTLING.lookMs);
  }
  // A vote that was under way has its candidates' programs and reads.
  const poll = await database.get(polls, id);
  if (poll) await database.commit(await erasing(database, poll, new Transaction()));
  return current;
}

export async function eraseSubject(database: Database, erasure: Erasure): Promise<Erased> {
  refuseUnknownOptions("erase", erasure, ["labels", "mission", "tenant", "by"]);
  const by = erasure?.by;
  if (typeof by !== "string" || by === "") throw new TypeError("erase needs `by`: the name of whoever asks for it.");
  const chosen = await chosenBy(database, erasure);
  // To erase a mission in the middle of a saga would leave that half done, with nothing to undo it from.
  const isSpared = await Promise.all(chosen.map(({ value }) => mayGoOn(value) && isMidSaga(database, value)));
  const ending = chosen.filter((_, index) => !isSpared[index]).map((one) => ended(database, one, by));
  const erased = await erase(database, await Promise.all(ending), by);
  for (const { value } of chosen.filter((_, index) => isSpared[index]))
    erased.remaining.push({ mission: value.mission, tenant: value.tenant, reason: "mid-saga" });
  return erased;
}
