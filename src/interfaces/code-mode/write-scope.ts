import type { Host } from "../../engine/host.ts";
import type { Collection } from "../../ledger/database.ts";
import { missionKey, missions } from "../../ledger/missions.ts";
import { isOwned } from "../../ledger/owner.ts";
import type { WriteMode } from "./description.ts";
import { isAwaited, type PendingMissions } from "./pending-missions.ts";
import { withRows } from "./repeats.ts";

// A server that was given no id has no end to its conversation, and would refuse today the write that it made last
// month. So a server that starts may move the conversation's writes to a new scope, which is its next generation.

const QUIET_MS = 8 * 3_600_000;

const generations: Collection<{ id: string; generation: number }> = { name: "generation" };

/** The names within which the identities of a conversation's writes hold. */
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
  async generation(): Promise<number> {
    return (await this.host.database.get(generations, missionKey(this.name, this.tenant)))?.value.generation ?? 0;
  }

  nameOf(generation: number): string {
    return `${this.name}#${generation}`;
  }

  /** The keys of the scopes whose writes a repeat is marked against. */
  async recent(): Promise<string[]> {
    const now = await this.generation();
    return (now > 0 ? [now, now - 1] : [now]).map((generation) => missionKey(this.nameOf(generation), this.tenant));
  }

  /**
   * Moves on after a quiet spell that left nothing open. A server that holds every write also moves on from a doubt
   * that unreviewed writes left, since a person will see each new write, with any repeat marked.
   */
  async renew(pending: PendingMissions, writes: WriteMode): Promise<void> {
    const { database } = this.host;
    const id = missionKey(this.name, this.tenant);
    const before = await database.get(generations, id);
    const generation = before?.value.generation ?? 0;
    const latest = await pending.list("all", { newestFirst: true, limit: 100 });
    if (!latest.some(({ call }) => call.generation === generation)) return;
    const recent = [...latest, ...(await pending.list("open"))].map(({ mission }) => mission);
    if (recent.some((mission) => isAwaited(mission.value) || isOwned(mission))) return;
    const scope = missionKey(this.nameOf(generation), this.tenant);
    const doubts = await withRows(this.host, scope, ({ unsettled }) => unsettled);
    const holders = await database.getMany(
      missions,
      doubts.map(({ value }) => value.holder.mission),
    );
    const mayMoveOn =
      doubts.length === 0
        ? recent.every(({ at, now }) => now - at >= QUIET_MS)
        : writes === "hold" && holders.every((holder) => holder && !holder.value.options.dryRun);
    if (mayMoveOn) await database.save(generations, before, { id, generation: generation + 1 });
  }
}
