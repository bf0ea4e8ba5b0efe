import type { Database } from "../ledger/database.ts";
import { Journal } from "../ledger/journal.ts";
import { missionKey, readJournal } from "../ledger/missions.ts";
import type { Outcome, Tally } from "../ledger/outcome.ts";
import { talliesOf } from "../ledger/votes.ts";
import { Mission } from "../lifecycle/mission.ts";
import type { Host } from "../missions/frame.ts";
import { type Choice, pick } from "../voting/pick.ts";

/** Reviewing votes, which needs no tools. */
export class VoteDesk {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  /** A mission's rounds, oldest first. */
  async list(mission: string, { tenant }: { tenant?: string | undefined } = {}): Promise<Tally[]> {
    return talliesOf(new Journal(await readJournal(this.database, missionKey(mission, tenant))).votes);
  }

  /** Picks one of a diverged mission's `groups`, by its index, and leaves the mission queued for a worker. */
  async pick(mission: string, group: number, choice: Choice): Promise<unknown> {
    return pick(this.database, mission, group, { ...choice });
  }
}

/** A runtime has the tools, so it also takes the mission on from the pick. */
export class RuntimeVoteDesk extends VoteDesk {
  private readonly host: Host;

  constructor(host: Host) {
    super(host.database);
    this.host = host;
  }

  override async pick(mission: string, group: number, choice: Choice): Promise<Outcome> {
    await super.pick(mission, group, choice);
    return new Mission(this.host, { mission, tenant: choice.tenant }).run();
  }
}
