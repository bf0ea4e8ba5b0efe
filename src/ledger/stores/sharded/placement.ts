import slotOf from "cluster-key-slot";
import { HASH_TAG } from "../redis-primary.ts";
import { type Change, EVENTS, newChange } from "../store.ts";

// Which partition holds what. Stored data is found by this, so none of it can change.

export const PARTITIONS = 128;
/** One more partition, which holds the event log. */
export const HUB = PARTITIONS;
const SLOTS = 16_384;

/** One in each 128th of the slots, so that primaries with even shares of the slots have even shares of the store. */
function evenTags(): string[] {
  const tags: string[] = [];
  for (let number = 0, found = 0; found < PARTITIONS; number++) {
    const tag = `{onceover${number}}`;
    const partition = Math.floor((slotOf(tag) * PARTITIONS) / SLOTS);
    if (tags[partition] === undefined) found++;
    tags[partition] ??= tag;
  }
  return tags;
}

export const PREFIXES = [...evenTags().map((tag) => `${tag}:`), `${HASH_TAG}:hub:`];

const MISSION_KEY = /(?<=\/)m\w{0,11}[\da-f]{32}(?!\w)/;

/** Whatever has a mission's key in its name lies with that mission. */
export const partitionOf = (name: string): number => slotOf(MISSION_KEY.exec(name)?.[0] ?? name) % PARTITIONS;

export const partitionOfLog = (log: string): number => (log === EVENTS ? HUB : partitionOf(log));

/** A mission's own index lies with it. Any other is in every partition, each member with the record that it names. */
export const isSpread = (index: string): boolean => !MISSION_KEY.test(index);

const partitionOfMember = (index: string, member: string): number =>
  partitionOf(isSpread(index) ? index.slice(0, index.indexOf("/") + 1) + member.slice(member.indexOf("/") + 1) : index);

/** What a change does in one partition, and the names that it must have to itself there. */
export interface Part {
  partition: number;
  change: Change;
  names: string[];
}

/** A change's parts. The first is its home, where it is decided, and which takes its events unless it fills a copy. */
export function split(change: Change, isFilling: boolean): Part[] {
  const parts = new Map<number, Part>();
  const within = (partition: number, name?: string): Change => {
    const part = parts.get(partition) ?? { partition, change: newChange(change.version, { at: change.at }), names: [] };
    parts.set(partition, part);
    if (name) part.names.push(name);
    return part.change;
  };
  const forRecord = (key: string): Change => within(partitionOf(key), `r:${key}`);
  const forLog = (log: string): Change => within(partitionOfLog(log), `l:${log}`);
  const atHome = (): Change => within([...parts.keys()].find((partition) => partition !== HUB) ?? 0);
  for (const entry of change.expect) forRecord(entry[0]).expect.push(entry);
  for (const entry of change.put) forRecord(entry[0]).put.push(entry);
  for (const key of change.touch) forRecord(key).touch.push(key);
  for (const entry of change.append)
    (entry[0] === EVENTS && !isFilling ? atHome() : forLog(entry[0])).append.push(entry);
  for (const log of change.eraseLogs) forLog(log).eraseLogs.push(log);
  for (const entry of change.trim ?? []) {
    const part = forLog(entry[0]);
    part.trim = [...(part.trim ?? []), entry];
  }
  for (const entry of change.index)
    within(partitionOfMember(entry[0], entry[1]), `i:${entry[0]}\t${entry[1]}`).index.push(entry);
  if (parts.size === 0) atHome();
  return [...parts.values()];
}
