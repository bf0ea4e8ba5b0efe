import { LedgerActor } from "../actors/ledger.ts";
import { refuseUnknownOptions } from "../callables/descriptor.ts";
import { Database } from "../ledger/database.ts";
import { DEFAULT_STORE, storeOpener } from "../ledger/stores/open.ts";
import { ClusterDesk } from "../queues/cluster-desk.ts";
import { startRoot } from "../supervisors/actor.ts";
import { Supervisor } from "../supervisors/supervisor.ts";
import { ROOT_POLICY } from "./host.ts";
import { LedgerDesk } from "./ledger-desk.ts";
import { MissionDesk } from "./mission-desk.ts";
import { OverviewDesk } from "./overview-desk.ts";
import { PlanDesk } from "./plan-desk.ts";
import { QueueDesk } from "./queue-desk.ts";
import { SkillDesk } from "./skill-desk.ts";
import { VoteDesk } from "./vote-desk.ts";

export interface ClientOptions {
  /** The workers' folder or Redis URL. */
  store?: string | undefined;
}

/** For an app that submits missions and decides on them. It holds no tools, no keys and no sandbox. */
export class Client extends QueueDesk {
  readonly plans: PlanDesk;
  readonly votes: VoteDesk;
  readonly ledger: LedgerDesk;
  readonly missions: MissionDesk;
  readonly skills: SkillDesk;
  readonly cluster: ClusterDesk;
  readonly overview: OverviewDesk;
  private readonly root: Supervisor;

  constructor(location: string) {
    const ledger = new LedgerActor(storeOpener(location));
    const database = new Database(ledger);
    super(database, location);
    this.plans = new PlanDesk(database);
    this.votes = new VoteDesk(database);
    this.ledger = new LedgerDesk(database);
    this.missions = new MissionDesk(database);
    this.skills = new SkillDesk(database);
    this.cluster = new ClusterDesk(database);
    this.overview = new OverviewDesk(database);
    this.root = new Supervisor("root", ROOT_POLICY, [[ledger, "permanent"]]);
    startRoot(this.root);
  }

  override async close(): Promise<void> {
    await super.close();
    await this.root.stop();
  }
}

export async function createClient(options: ClientOptions = {}): Promise<Client> {
  refuseUnknownOptions("createClient", options, ["store"]);
  return new Client(options.store ?? DEFAULT_STORE);
}
