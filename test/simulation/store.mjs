/** The `Store` contract in memory, on a story's clock. */
export class MemoryStore {
  records = new Map();
  logs = new Map();
  indexes = new Map();

  constructor(clock) {
    this.clock = clock;
  }

  async commit(changes) {
    return { now: this.clock.wall(), applied: changes.map((change) => this.apply(change)) };
  }

  apply({ version, expect, put, touch, append, eraseLogs, index }) {
    const { records, logs, indexes } = this;
    const at = this.clock.wall();
    if (expect.some(([key, wanted]) => (records.get(key)?.version ?? null) !== wanted)) return false;
    for (const [key, bytes] of put) {
      if (bytes) records.set(key, { version, at, bytes: Buffer.from(bytes) });
      else records.delete(key);
    }
    for (const key of touch) if (records.has(key)) records.set(key, { ...records.get(key), at });
    for (const name of eraseLogs) logs.delete(name);
    for (const [name, bytes] of append) logs.set(name, [...(logs.get(name) ?? []), Buffer.from(bytes)]);
    for (const [name, member, isPresent] of index) {
      if (!indexes.has(name)) indexes.set(name, new Set());
      indexes.get(name)[isPresent ? "add" : "delete"](member);
    }
    return true;
  }

  async read(keys) {
    return { now: this.clock.wall(), records: keys.map((key) => this.records.get(key)) };
  }

  async log(name, from, limit) {
    return this.logs.get(name)?.slice(from, from + limit) ?? [];
  }

  async length(name) {
    return this.logs.get(name)?.length ?? 0;
  }

  async scan(index, { after, limit, reverse }) {
    const members = [...(this.indexes.get(index) ?? [])].sort();
    if (reverse) members.reverse();
    return members
      .filter((member) => after === undefined || (reverse ? member < after : member > after))
      .slice(0, limit);
  }

  async count(index) {
    return this.indexes.get(index)?.size ?? 0;
  }
}
