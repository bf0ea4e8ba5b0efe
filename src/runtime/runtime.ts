import { type Agent, definitionOf } from "../callables/agent.ts";
import { toData } from "../data/convert.ts";
import type { Data, DataMap } from "../data/data.ts";
import { Packed } from "../data/pack.ts";
import { didYouMean } from "../data/suggest.ts";
import { type Ending, noUsage, type Outcome } from "../ledger/outcome.ts";
import { DEFAULT_STORE } from "../ledger/stores/open.ts";
import { Mission, shuttingDown } from "../lifecycle/mission.ts";
import { checkInput } from "../missions/agents.ts";
import { endingOf } from "../missions/ending.ts";
import { type Eventually, tried } from "../missions/eventually.ts";
import type { Host } from "../missions/frame.ts";
import type { BatchProgress } from "../queues/batches/record.ts";
import type { Rows } from "../queues/batches/rows.ts";
import { ClusterDesk } from "../queues/cluster-desk.ts";
import type { StreamedEvent } from "../queues/event-feed.ts";
import type { EventOptions } from "../queues/event-stream.ts";
import type { WaitOptions } from "../queues/exchange.ts";
import type { Worker, WorkerOptions } from "../queues/worker.ts";
import type { AsData } from "../signatures/schema.ts";
import type { Supervisor, TreeNode } from "../supervisors/supervisor.ts";
import { Chat, type ChatOptions } from "./chat.ts";
import { CorpusDesk } from "./corpus-desk.ts";
import { type Started, startHost } from "./host.ts";
import { packNeeded } from "./inputs.ts";
import { LedgerDesk } from "./ledger-desk.ts";
import { MissionDesk } from "./mission-desk.ts";
import { MissionError } from "./mission-error.ts";
import {
  EVAL_OPTIONS,
  type EvalOptions,
  orderFor,
  RUN_OPTIONS,
  type RunOptions,
  type RuntimeOptions,
} from "./options.ts";
import { RuntimePlanDesk } from "./plan-desk.ts";
import { type BatchOptions, RuntimeQueueDesk, type SubmitOptions } from "./queue-desk.ts";
import { Session, type SessionOptions } from "./session.ts";
import { RuntimeSkillDesk } from "./skill-desk.ts";
import { RuntimeVoteDesk } from "./vote-desk.ts";

type Chosen<Agents, Which> = Which extends keyof Agents ? Agents[Which] : Which;
export type ArgsOf<Agents, Which> = Chosen<Agents, Which> extends Agent<infer Args> ? Args : Record<string, unknown>;
export type ResultOf<Agents, Which> =
  Chosen<Agents, Which> extends Agent<unknown, infer Result> ? AsData<Result> : Data;

/** For a mission that was refused before it began. */
const refused = (ending: Ending, mission: string): Outcome => ({ ...ending, mission, usage: noUsage(), effects: [] });

const NO_INPUTS = new Packed({});

export class Runtime<Agents extends Record<string, Agent> = Record<string, Agent>> {
  readonly plans: RuntimePlanDesk;
  readonly votes: RuntimeVoteDesk;
  readonly ledger: LedgerDesk;
  readonly missions: MissionDesk;
  readonly corpus: CorpusDesk;
  readonly skills: RuntimeSkillDesk;
  readonly cluster: ClusterDesk;
  /** For the package's own commands and servers. It is not part of the public contract. */
  readonly host: Host;
  private readonly root: Supervisor;
  private readonly queue: RuntimeQueueDesk;

  constructor(started: Started, options: RuntimeOptions<Agents>) {
    ({ host: this.host, root: this.root } = started);
    this.plans = new RuntimePlanDesk(this.host);
    this.votes = new RuntimeVoteDesk(this.host);
    this.ledger = new LedgerDesk(this.host.database);
    this.missions = new MissionDesk(this.host.database);
    this.corpus = new CorpusDesk(this.host, options.corpus);
    this.skills = new RuntimeSkillDesk(this.host, options);
    this.cluster = new ClusterDesk(this.host.database);
    this.queue = new RuntimeQueueDesk(this.host, this.root, options.store ?? DEFAULT_STORE);
  }

  /** The supervision tree, with how often each actor has been restarted. */
  get tree(): TreeNode[] {
    return this.root.tree;
  }

  /** Runs one program with every tool granted. */
  eval(program: string, options: EvalOptions = {}): Promise<Outcome> {
    return tried(() => this.evaluate(program, options));
  }

  private evaluate(program: string, options: EvalOptions): Eventually<Outcome> {
    if (typeof program !== "string") throw new TypeError("A program is a string of PTC-Lisp.");
    const order = orderFor({ program, args: {} }, options, EVAL_OPTIONS);
    try {
      const { data, limits, mission, candidates } = options;
      const maxBytes = limits?.valueBytes ?? this.host.limits.valueBytes;
      // Inputs that are stored, or from which secrets are learned, must be complete.
      const isKept = mission !== undefined || candidates !== undefined || this.host.secrets.length > 0;
      if (!data) order.job.args = NO_INPUTS;
      else order.job.args = isKept ? new Packed(data, maxBytes) : packNeeded(program, data, maxBytes);
    } catch (error) {
      return refused(endingOf(error), order.mission);
    }
    return new Mission(this.host, order, {
      signal: options.signal,
      onProgress: options.onProgress,
      lazy: options.mission === undefined,
    }).run();
  }

  async runOutcome<Which extends (keyof Agents & string) | Agent>(
    which: Which,
    args: ArgsOf<Agents, Which> = {} as ArgsOf<Agents, Which>,
    options: RunOptions = {},
  ): Promise<Outcome<ResultOf<Agents, Which>>> {
    const { name, agent, definition } = this.find(which);
    const order = orderFor({ agent: name, definition, args: {} }, options, RUN_OPTIONS);
    let outcome: Outcome | undefined;
    try {
      order.job.args = toData(args, options.limits?.valueBytes ?? this.host.limits.valueBytes) as DataMap;
      const input = await checkInput({ name, agent, args: order.job.args });
      if ("status" in input) outcome = refused(input, order.mission);
    } catch (error) {
      outcome = refused(endingOf(error), order.mission);
    }
    if (!outcome) this.host.sandboxes.warm();
    outcome ??= await new Mission(this.host, order, {
      agent,
      signal: options.signal,
      onProgress: options.onProgress,
    }).run();
    return outcome as Outcome<ResultOf<Agents, Which>>;
  }

  /** Gives the agent's value, or throws a `MissionError` that carries the outcome. */
  async run<Which extends (keyof Agents & string) | Agent>(
    which: Which,
    args?: ArgsOf<Agents, Which>,
    options?: RunOptions,
  ): Promise<ResultOf<Agents, Which>> {
    const outcome = await this.runOutcome(which, args, options);
    if (outcome.status === "returned") return outcome.value;
    throw new MissionError(outcome);
  }

  /** Hands a mission to the workers. Once this resolves it is stored, and will be run. */
  async submit<Name extends keyof Agents & string>(
    name: Name,
    args?: ArgsOf<Agents, Name>,
    options?: SubmitOptions,
  ): Promise<{ mission: string }> {
    if (typeof name === "string") this.find(name);
    return this.queue.submit(name, args, options);
  }

  /** Gives a mission's outcome once it has one. With a folder store and no worker, this runtime does the work. */
  wait(mission: string, options?: WaitOptions): Promise<Outcome> {
    return this.queue.wait(mission, options);
  }

  /** Runs an agent on each row, through the queue, and gives how the batch ended. Results go to `onResult`. */
  async batch(which: (keyof Agents & string) | Agent, rows: Rows, options?: BatchOptions): Promise<BatchProgress> {
    const found = this.find(which);
    if (found.definition)
      throw new TypeError("A batch is run by workers, so its agent must be one of the runtime's agents.");
    return this.queue.batch(found, rows, options);
  }

  /** Every change of status, from the first or from a cursor, and then each as it happens. */
  events(options?: EventOptions): AsyncGenerator<StreamedEvent, void> {
    return this.queue.events(options);
  }

  /** Makes this runtime a worker too, until either is closed. */
  worker(options?: WorkerOptions): Promise<Worker> {
    return this.queue.worker(options);
  }

  /** A conversation with an agent, whose inputs are `args` throughout. */
  chat<Which extends (keyof Agents & string) | Agent>(
    which: Which,
    args: ArgsOf<Agents, Which> = {} as ArgsOf<Agents, Which>,
    options: ChatOptions = {},
  ): Chat<ResultOf<Agents, Which>> {
    return new Chat(this.host, this.find(which), args, options);
  }

  session(options: SessionOptions = {}): Session {
    return new Session(this.host, options);
  }

  /** Starts no more writes, waits for those in flight, and leaves unfinished missions ready to be resumed. */
  async close(): Promise<void> {
    this.host.cancellation.cancel(shuttingDown());
    await this.queue.close();
    await this.host.database.backlog.catchUp();
    await this.root.stop();
  }

  /** For the package's own commands. It is not part of the public contract. */
  find(which: string | Agent): { name: string; agent: Agent; definition?: Data } {
    const named = typeof which === "string" ? this.host.grants.callables.get(which) : undefined;
    if (named?.kind === "agent") return { name: which as string, agent: named };
    const agents = [...this.host.grants.callables].filter(
      (entry): entry is [string, Agent] => entry[1].kind === "agent",
    );
    const registered = agents.find(([, agent]) => agent === which);
    if (registered) return { name: registered[0], agent: registered[1] };
    if (typeof which !== "string" && which?.kind === "agent")
      return { name: "agent", agent: which, definition: definitionOf(which) };
    const names = agents.map(([name]) => name);
    throw new TypeError(
      `There is no agent ${which}.${didYouMean(String(which), names) || ` The agents are: ${names.join(", ") || "none"}.`}`,
    );
  }
}

export async function createRuntime<Agents extends Record<string, Agent>>(
  options: RuntimeOptions<Agents> = {},
): Promise<Runtime<Agents>> {
  return new Runtime(await startHost(options), options);
}
