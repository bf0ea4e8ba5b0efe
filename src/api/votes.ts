import type { Data } from "../data/data.ts";
import type { Host } from "../engine/host.ts";
import { runMission } from "../engine/run-mission.ts";
import { type Choice, pick } from "../engine/voting/pick.ts";
import type { Database } from "../ledger/database.ts";
import { Journal } from "../ledger/journal.ts";
import { missionKey, readJournal } from "../ledger/missions.ts";
import type { Outcome, Tally } from "../ledger/outcome.ts";
import type { Id } from "../ledger/typed-id.ts";
import { talliesOf } from "../ledger/votes.ts";

/** Reviewing votes, which needs no tools. */
export class VoteApi {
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
export class RuntimeVoteApi extends VoteApi {
  private readonly host: Host;

  constructor(host: Host) {
    super(host.database);
    this.host = host;
  }

  override async pick<Result = Data>(mission: Id<Result>, group: number, choice: Choice): Promise<Outcome<Result>> {
    await super.pick(mission, group, choice);
    return runMission(this.host, { mission, tenant: choice.tenant }) as Promise<Outcome<Result>>;
  }
}
