import type { Host } from "../../engine/host.ts";
import type { Collection } from "../../ledger/database.ts";
import { missionKey } from "../../ledger/missions.ts";
import { isAwaited, type PendingMissions } from "./pending-missions.ts";
import { withRows } from "./repeats.ts";

// A server that was given no id has no end to its conversation, and would refuse today the write that it made last
// month. So one that starts after a quiet spell, with nothing left open, moves its writes to a new scope.

export const QUIET_MS = 8 * 3_600_000;

const generations: Collection<{ id: string; generation: number }> = { name: "generation" };

/** The name within which the identities of a conversation's writes hold. */
export class WriteScope {
  private readonly host: Host;
  private readonly name: string;
  private readonly tenant: string | undefined;

  constructor(host: Host, name: string, tenant: string | undefined) {
    this.host = host;
    this.name = name;
    this.tenant = tenant;
  }

  /** Read for each call, since another server may have started meanwhile. */
  async current(): Promise<string> {
    const stored = await this.host.database.get(generations, missionKey(this.name, this.tenant));
    return `${this.name}#${stored?.value.generation ?? 0}`;
  }

  async renewIfQuiet(pending: PendingMissions, quietMs = QUIET_MS): Promise<void> {
    const id = missionKey(this.name, this.tenant);
    const before = await this.host.database.get(generations, id);
    const scope = missionKey(await this.current(), this.tenant);
    const recent = await pending.list("all", { newestFirst: true, limit: 100 });
    if (recent[0]?.mission.value.scope !== scope) return;
    const missions = [...recent, ...(await pending.list("open"))].map(({ mission }) => mission);
    if (missions.some(({ value, at, now }) => now - at < quietMs || isAwaited(value))) return;
    if (await withRows(this.host, scope, ({ unsettled }) => unsettled.length > 0)) return;
    await this.host.database.save(generations, before, { id, generation: (before?.value.generation ?? 0) + 1 });
  }
}
