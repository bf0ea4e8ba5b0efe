import { type Change, type Fence, refuseIfFenced, type Store, type StoredRecord } from "./store.ts";

/** The place of the first member that is not before this one. */
function placeOf(members: readonly string[], member: string): number {
  let [low, high] = [0, members.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (members[middle] < member) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A store that lasts as long as it is referred to. Closing it loses nothing, so that it can be opened afresh. */
export function memoryStore(): Store {
  const records = new Map<string, StoredRecord>();
  const logs = new Map<string, { start: number; items: Uint8Array[] }>();
  const indexes = new Map<string, string[]>();
  let fence: Fence | undefined;
  const logOf = (name: string) => logs.get(name) ?? { start: 0, items: [] };

  function apply(change: Change, now: number): boolean {
    const { version, at = now } = change;
    if (change.expect.some(([key, expected]) => (records.get(key)?.version ?? null) !== expected)) return false;
    // Bytes are copied, since an encoder's result is a view that would keep its whole buffer alive.
    for (const [key, bytes] of change.put) {
      if (bytes) records.set(key, { version, at, bytes: Buffer.from(bytes) });
      else records.delete(key);
    }
    for (const key of change.touch) {
      const record = records.get(key);
      if (record) records.set(key, { ...record, at });
    }
    for (const name of change.eraseLogs) logs.delete(name);
    for (const [name, start] of change.trim ?? []) {
      const log = logOf(name);
      if (start > log.start) logs.set(name, { start, items: log.items.slice(start - log.start) });
    }
    for (const [name, bytes] of change.append) {
      const log = logOf(name);
      log.items.push(Buffer.from(bytes));
      logs.set(name, log);
    }
    for (const [name, member, present] of change.index) {
      const members = indexes.get(name) ?? [];
      const place = placeOf(members, member);
      members.splice(place, members[place] === member ? 1 : 0, ...(present ? [member] : []));
      if (members.length > 0) indexes.set(name, members);
      else indexes.delete(name);
    }
    return true;
  }

  return {
    async commit(changes) {
      refuseIfFenced(fence, changes);
      const now = Date.now();
      return { now, applied: changes.map((change) => apply(change, now)) };
    },
    read: async (keys) => ({ now: Date.now(), records: keys.map((key) => records.get(key)) }),
    async log(name, from, limit) {
      const { start, items } = logOf(name);
      return from < start ? [] : items.slice(from - start, from - start + limit);
    },
    length: async (log) => logOf(log).start + logOf(log).items.length,
    start: async (log) => logOf(log).start,
    async scan(index, { after, limit, reverse }) {
      const members = indexes.get(index) ?? [];
      if (reverse) {
        const end = after === undefined ? members.length : placeOf(members, after);
        return members.slice(Math.max(0, end - limit), end).reverse();
      }
      const first = after === undefined ? 0 : placeOf(members, `${after}\0`);
      return members.slice(first, first + limit);
    },
    count: async (index) => indexes.get(index)?.length ?? 0,
    async *names(space) {
      yield [...{ records, logs, indexes }[space].keys()];
    },
    fence: async () => fence,
    async setFence(next) {
      fence = next;
    },
    describe: async () => "in memory, and lost when the process ends",
    async close() {},
  };
}
