import { CHANNEL } from "../redis.ts";
import { logNames, MARKS, type Reads, readsBy, runScript } from "../redis-scripts.ts";
import { EVENTS, type Page, type Store } from "../store.ts";
import { Partition } from "./partition.ts";
import { HUB, isSpread, PARTITIONS, PREFIXES, partitionOf, partitionOfLog } from "./placement.ts";
import { Router } from "./router.ts";
import { Transactions } from "./transactions.ts";

/** How often a host that follows events looks for those that a dead host left in an outbox. */
const TIDY_MS = 4000;
const RELAYED = `${PREFIXES[HUB]}relayed`;

/** A page of an index that lies in every partition. Each is asked for a little more than its share, until that will do. */
async function merged(shards: readonly Reads[], index: string, { after, limit, reverse }: Page): Promise<string[]> {
  const share = Math.min(limit, Math.ceil((2 * limit) / shards.length) + 8);
  const inOrder = (members: string[]): string[] => (reverse ? members.sort().reverse() : members.sort());
  const found: string[] = [];
  while (found.length < limit) {
    const pages = await Promise.all(
      shards.map((shard) => shard.scan(index, { after: found.at(-1) ?? after, limit: share, reverse })),
    );
    const members = inOrder(pages.flat());
    // Beyond the end of a full page, its partition may have members that were not fetched.
    const [edge] = inOrder(pages.flatMap((page) => page.slice(share - 1)));
    found.push(...(edge === undefined ? members : members.slice(0, members.indexOf(edge) + 1)));
    if (edge === undefined) break;
  }
  return found.slice(0, limit);
}

/** A store over all the primaries of a Redis Cluster. */
export async function openShardedStore(location: string): Promise<Store> {
  const router = await Router.survey(location);
  const partitions = PREFIXES.map((_, number) => new Partition(router, number));
  const transactions = new Transactions(partitions);
  let committing: Promise<unknown> = Promise.resolve();
  let tidiedAt = -Infinity;
  let seenUndecided = new Set<string>();

  /** A transaction that committed before a read began is either finished or holds a lock, so two looks are enough. */
  const reads = partitions.map((partition) =>
    readsBy(async <T>(names: string[], question: (string | number | Buffer)[]) => {
      const { answer, holders } = await partition.ask<T>(names, question);
      if (holders.length === 0) return answer;
      await Promise.all(holders.map((id) => transactions.resolve(partition.number, id, false)));
      return (await partition.ask<T>(names, question)).answer;
    }),
  );
  const shards = reads.slice(0, PARTITIONS);

  async function relay(): Promise<void> {
    const bringing = partitions.flatMap((partition) => (partition.outbox ? [{ partition, ...partition.outbox }] : []));
    if (bringing.length === 0) return;
    for (const { partition } of bringing) partition.outbox = undefined;
    const args = bringing.flatMap(({ partition, start, events }) => [
      partition.number,
      start,
      events.length,
      ...events,
    ]);
    await router.write(HUB, (redis) =>
      runScript(redis, "relay", [`${PREFIXES[HUB]}l:${EVENTS}`, RELAYED], [CHANNEL, ...args]),
    );
    for (const { partition, start, events } of bringing) partition.relayed = start + events.length;
  }

  /** Finishes what dead hosts left. A transaction is aborted if it was there the last time too, or with `now`. */
  async function tidy(now: boolean): Promise<void> {
    tidiedAt = performance.now();
    const relayed = await router.read(HUB, (redis) => redis.hgetall(RELAYED));
    const before = seenUndecided;
    seenUndecided = new Set();
    const tidyOne = async (partition: Partition): Promise<void> => {
      const { answer, holders } = await partition.ask<number[]>(logNames(EVENTS), ["bounds"], true);
      for (const id of holders) seenUndecided.add(id);
      const left = holders.filter((id) => now || before.has(id));
      await Promise.all(left.map((id) => transactions.resolve(partition.number, id, true)));
      if (partition.number !== HUB && answer[0] + answer[1] > Number(relayed[partition.number] ?? 0))
        await partition.take([]);
    };
    await Promise.all(partitions.map(tidyOne));
    await relay();
  }

  return {
    commit(changes) {
      const committed = committing.then(async () => {
        const outcome = await transactions.commit(changes);
        // The events are safe in their outboxes, so the commit stands without this.
        await relay().catch(() => {});
        return outcome;
      });
      committing = committed.catch(() => {});
      return committed;
    },
    async read(keys) {
      const byPartition = new Map<number, string[]>(keys.length === 0 ? [[0, []]] : []);
      for (const key of keys)
        if (!byPartition.get(partitionOf(key))?.push(key)) byPartition.set(partitionOf(key), [key]);
      const groups = [...byPartition.values()];
      const answers = await Promise.all([...byPartition].map(([partition, own]) => reads[partition].read(own)));
      const found = new Map(
        answers.flatMap(({ records }, group) => records.map((record, index) => [groups[group][index], record])),
      );
      // By the slowest clock, no lease is taken to have lapsed early.
      return { now: Math.min(...answers.map(({ now }) => now)), records: keys.map((key) => found.get(key)) };
    },
    log(name, from, limit) {
      if (name === EVENTS && performance.now() - tidiedAt > TIDY_MS) tidy(false).catch(() => {});
      return reads[partitionOfLog(name)].log(name, from, limit);
    },
    length: (log) => reads[partitionOfLog(log)].length(log),
    start: (log) => reads[partitionOfLog(log)].start(log),
    scan: (index, page) =>
      isSpread(index) ? merged(shards, index, page) : reads[partitionOf(index)].scan(index, page),
    async count(index) {
      const holders = isSpread(index) ? shards : [reads[partitionOf(index)]];
      return (await Promise.all(holders.map((shard) => shard.count(index)))).reduce((sum, count) => sum + count);
    },
    async *names(space) {
      const given = new Set<string>();
      for (const partition of partitions) {
        const own = (await partition.keys()).filter((key) => MARKS[space].includes(key.slice(0, 2)));
        const names = [...new Set(own.map((key) => key.slice(2)))];
        if (space === "records") yield names;
        else if (space === "logs") yield names.filter((log) => partitionOfLog(log) === partition.number);
        else yield names.filter((index) => !isSpread(index) || (!given.has(index) && given.add(index)));
      }
    },
    async fence() {
      const fence = (await Promise.all(partitions.map((partition) => partition.fence()))).find(Boolean);
      return fence ? JSON.parse(fence) : undefined;
    },
    async setFence(fence) {
      await Promise.all(partitions.map((partition) => partition.setFence(fence)));
      if (fence) await tidy(true);
    },
    async describe() {
      const primaries = await router.describe();
      return `sharded over ${primaries.length} primaries: ${[...new Set(primaries)].join("; ")}`;
    },
    async close() {
      const untidy = partitions.filter(({ finished, relayed }) => finished.length > 0 || relayed !== undefined);
      const letGo = Promise.allSettled(untidy.map((partition) => partition.take([])));
      await Promise.race([letGo, new Promise((resolve) => setTimeout(resolve, 500).unref())]);
      router.close();
    },
  };
}
