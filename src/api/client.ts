import { LedgerActor } from "../actors/ledger.ts";
import { ClusterApi } from "../cluster/cluster-api.ts";
import { Database } from "../ledger/database.ts";
import { DEFAULT_STORE, storeOpener } from "../ledger/stores/open.ts";
import { TenantDatabase } from "../ledger/tenant-database.ts";
import { startRoot } from "../supervisors/actor.ts";
import { Supervisor } from "../supervisors/supervisor.ts";
import type { Agent } from "../tools/agent.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { ROOT_SUPERVISION } from "./host.ts";
import { LedgerApi } from "./ledger.ts";
import { MissionApi } from "./missions.ts";
import type { RuntimeOptions } from "./options.ts";
import { OverviewApi } from "./overview.ts";
import { PlanApi } from "./plans.ts";
import { QueueApi } from "./queue.ts";
import { SkillApi } from "./skills.ts";
import { VoteApi } from "./votes.ts";

export interface ClientOptions {
  /** The workers' folder or URL. */
  store?: string | undefined;
}

/** For an app that submits missions and decides on them. It holds no tools, no keys and no sandbox. */
export class Client<Agents = Record<string, Agent>> extends QueueApi<Agents> {
  readonly plans: PlanApi;
  readonly votes: VoteApi;
  readonly ledger: LedgerApi;
  readonly missions: MissionApi;
  readonly skills: SkillApi;
  readonly cluster: ClusterApi;
  readonly overview: OverviewApi;
  private readonly store: string;
  private readonly disconnect: (() => Promise<unknown>) | undefined;

  constructor(database: Database, location: string, disconnect?: () => Promise<unknown>) {
    super(database, location);
    this.plans = new PlanApi(database);
    this.votes = new VoteApi(database);
    this.ledger = new LedgerApi(database);
    this.missions = new MissionApi(database);
    this.skills = new SkillApi(database);
    this.cluster = new ClusterApi(database);
    this.overview = new OverviewApi(database);
    this.store = location;
    this.disconnect = disconnect;
  }

  /** A client to which only these tenants' records exist. It shares this one's connection, so close it first. */
  forTenants(tenants: readonly string[]): Client<Agents> {
    if (!Array.isArray(tenants) || tenants.some((tenant) => typeof tenant !== "string"))
      throw new TypeError('forTenants takes a list of tenants, such as ["acme"].');
    return new Client(new TenantDatabase(this.queueClient.database, tenants), this.store);
  }

  override async close(): Promise<void> {
    await super.close();
    await this.queueClient.database.backlog.catchUp();
    await this.disconnect?.();
  }
}

type AgentsIn<Source> =
  Source extends Record<string, Agent> ? Source : Source extends RuntimeOptions<infer Agents> ? Agents : never;

/** Given the type of the workers' config or of their agents, as in `createClient<typeof config>()`, it types `submit`. */
export async function createClient<Source extends Record<string, Agent> | RuntimeOptions = Record<string, Agent>>(
  options: ClientOptions = {},
): Promise<Client<AgentsIn<Source>>> {
  refuseUnknownOptions("createClient", options, ["store"]);
  const location = options.store ?? DEFAULT_STORE;
  const ledger = new LedgerActor(storeOpener(location));
  const root = new Supervisor("root", ROOT_SUPERVISION, [[ledger, "permanent"]]);
  const client = new Client<AgentsIn<Source>>(new Database(ledger), location, () => root.stop());
  startRoot(root);
  return client;
}
