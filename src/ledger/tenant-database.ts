import { type Collection, Database, type Loaded, memberOf, type Paging, type Period } from "./database.ts";
import { EVENTS, type LedgerEvent } from "./events.ts";
import { missions, tenantIndex } from "./missions.ts";

type Kind = Pick<Collection<{ id: string }>, "name" | "indexes">;

interface Owned {
  id: string;
  tenant?: string | undefined;
  /** Of a schedule. */
  last?: { tenant?: string | undefined } | undefined;
  /** Of a skill. */
  evidence?: object | undefined;
}

/** Listed for the workers' sake alone. Like those that are in no index, they are found by an id from their owner. */
const PARTS = new Set(["quota", "undo-request"]);
/** These have an index for each tenant. */
const BY_TENANT = new Set(["mission", "plan", "write", "skill"]);
/** The logs that are named after a record, and that record's kind. */
const LOG_OWNERS = new Map([
  ["journal", missions],
  ["signals", missions],
  ["batch-rows", { name: "batch", indexes: () => [] }],
] as [string, Kind][]);

/** Several lists that are each in order, as one. */
async function* merged<T extends { id: string }>(
  lists: AsyncGenerator<Loaded<T>>[],
  newestFirst: boolean,
): AsyncGenerator<Loaded<T>> {
  const heads: (Loaded<T> | undefined)[] = await Promise.all(lists.map(async (list) => (await list.next()).value));
  for (;;) {
    let first: Loaded<T> | undefined;
    for (const head of heads)
      if (head && (!first || memberOf(head.value) < memberOf(first.value) !== newestFirst)) first = head;
    if (!first) return;
    yield first;
    const place = heads.indexOf(first);
    heads[place] = (await lists[place].next()).value;
  }
}

/**
 * A store as some tenants see it: every other record reads as if it were not there. Whatever is built on it, be it a
 * list, a count, a search or a decision, therefore needs no check of its own. A kind of record that is listed and names
 * no tenant is hidden, so a new kind starts out closed.
 */
export class TenantDatabase extends Database {
  private readonly all: Database;
  private readonly tenants: ReadonlySet<string | undefined>;
  private readonly indexes: string[];

  constructor(all: Database, tenants: readonly string[]) {
    super(all.connection);
    // Narrowing twice never widens.
    const own = tenants.filter((tenant) => !(all instanceof TenantDatabase) || all.tenants.has(tenant));
    this.all = all.whole;
    this.tenants = new Set(own);
    this.indexes = [...new Set(own)].map(tenantIndex);
  }

  override get whole(): Database {
    return this.all;
  }

  private visible(kind: Kind, value: Owned): object | undefined {
    // A worker serves everyone. Its tree names missions, and its totals count them.
    if (kind.name === "worker") return { ...value, tree: [], ended: {} };
    if (!kind.indexes || PARTS.has(kind.name)) return value;
    if (!this.tenants.has(value.tenant)) return undefined;
    // A schedule may have been another tenant's when it last ticked.
    if (kind.name === "schedule" && !this.tenants.has(value.last?.tenant)) return { ...value, last: undefined };
    // A skill is tried on every tenant's recordings.
    return kind.name === "skill" && value.evidence
      ? { ...value, evidence: { ...value.evidence, diverged: [] } }
      : value;
  }

  override async getMany<T extends { id: string }>(
    collection: Collection<T>,
    ids: readonly string[],
  ): Promise<(Loaded<T> | undefined)[]> {
    return (await super.getMany(collection, ids)).map((loaded) => {
      const value = loaded && this.visible(collection, loaded.value);
      return value && { ...loaded, value: value as T };
    });
  }

  /** The indexes of these tenants that together hold their part of `index`, where there are such. */
  private narrowed({ name }: Kind, index: string): string[] | undefined {
    if (index.startsWith("tenant/")) return this.indexes.includes(index.split("/", 2).join("/")) ? [index] : [];
    if (PARTS.has(name)) return [];
    if (index === "all" && BY_TENANT.has(name)) return this.indexes;
    if (name !== missions.name || !index.startsWith("state/")) return undefined;
    return this.indexes.map((own) => index.replace("state", () => own));
  }

  override scan<T extends { id: string }>(
    collection: Collection<T>,
    index: string,
    paging: Paging & Period = {},
  ): AsyncGenerator<Loaded<T>> {
    const lists = (this.narrowed(collection, index) ?? [index]).map((one) => super.scan(collection, one, paging));
    return merged(lists, paging.newestFirst === true);
  }

  override async count(collection: Kind, index: string): Promise<number> {
    const narrowed = this.narrowed(collection, index);
    if (!narrowed) return (await this.list({ indexes: () => [], ...collection }, index)).length;
    const counts = await Promise.all(narrowed.map((one) => super.count(collection, one)));
    return counts.reduce((sum, count) => sum + count, 0);
  }

  override async log<T>(name: string, from?: number, limit?: number): Promise<T[]> {
    const [kind, id] = name.split("/");
    const owner = LOG_OWNERS.get(kind);
    if (owner && !(await this.get(owner, id))) return [];
    const items = await super.log<T>(name, from, limit);
    if (name !== EVENTS) return items;
    // Readers count events to keep their place, so another tenant's leaves a blank.
    return (items as LedgerEvent[]).map((event) => (this.tenants.has(event.tenant) ? event : { at: event.at }) as T);
  }
}
