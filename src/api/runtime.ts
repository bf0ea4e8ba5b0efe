import { shuttingDown } from "../actors/mission.ts";
import type { BatchProgress } from "../cluster/batches/record.ts";
import type { BatchInput } from "../cluster/batches/rows.ts";
import { ClusterApi } from "../cluster/cluster-api.ts";
import type { StreamedEvent } from "../cluster/event-feed.ts";
import type { EventOptions } from "../cluster/event-stream.ts";
import type { WaitOptions } from "../cluster/queue-client.ts";
import type { Worker, WorkerOptions } from "../cluster/worker.ts";
import { toData } from "../data/convert.ts";
import type { Data, DataMap } from "../data/data.ts";
import { Packed } from "../data/pack.ts";
import { didYouMean } from "../data/suggest.ts";
import { endingOf } from "../engine/ending.ts";
import type { Host } from "../engine/host.ts";
import { checkInput } from "../engine/loop/agents.ts";
import { asValue } from "../engine/retry.ts";
import { runMission } from "../engine/run-mission.ts";
import { type Ending, noUsage, type Outcome } from "../ledger/outcome.ts";
import { DEFAULT_STORE } from "../ledger/stores/open.ts";
import type { Id } from "../ledger/typed-id.ts";
import type { Supervisor, TreeNode } from "../supervisors/supervisor.ts";
import { type Agent, definitionOf } from "../tools/agent.ts";
import type { Chosen, InputAnd, ResultOf } from "./agent-types.ts";
import { Chat, type ChatOptions } from "./chat.ts";
import type { CheckedOptions, Option } from "./config.ts";
import { CorpusApi } from "./corpus.ts";
import { type Started, startHost } from "./host.ts";
import { LedgerApi } from "./ledger.ts";
import { MissionError } from "./mission-error.ts";
import { MissionApi } from "./missions.ts";
import {
  EVAL_OPTIONS,
  type EvalOptions,
  RUN_OPTIONS,
  type RunOptions,
  type RuntimeOptions,
  requestFor,
} from "./options.ts";
import { RuntimePlanApi } from "./plans.ts";
import { type BatchOptions, RuntimeQueueApi, type SubmitOptions } from "./queue.ts";
import { Session, type SessionOptions } from "./session.ts";
import { RuntimeSkillApi } from "./skills.ts";
import { RuntimeVoteApi } from "./votes.ts";

/** For a mission that was refused before it began. */
const refused = (ending: Ending, mission: string): Outcome => ({ ...ending, mission, usage: noUsage(), effects: [] });

const NO_INPUTS = new Packed({});

export class Runtime<Agents extends Record<string, Agent> = Record<string, Agent>> {
  readonly plans: RuntimePlanApi;
  readonly votes: RuntimeVoteApi;
  readonly ledger: LedgerApi;
  readonly missions: MissionApi;
  readonly corpus: CorpusApi;
  readonly skills: RuntimeSkillApi;
  readonly cluster: ClusterApi;
  /** For the package's own commands and servers. It is not part of the public contract. */
  readonly host: Host;
  private readonly root: Supervisor;
  private readonly queue: RuntimeQueueApi;

  constructor(started: Started, options: RuntimeOptions<Agents>) {
    ({ host: this.host, root: this.root } = started);
    this.plans = new RuntimePlanApi(this.host);
    this.votes = new RuntimeVoteApi(this.host);
    this.ledger = new LedgerApi(this.host.database);
    this.missions = new MissionApi(this.host.database, this.host);
    this.corpus = new CorpusApi(this.host, options.corpus);
    this.skills = new RuntimeSkillApi(this.host, options);
    this.cluster = new ClusterApi(this.host.database);
    this.queue = new RuntimeQueueApi(started, options.store ?? DEFAULT_STORE);
  }

  /** The supervision tree, with how often each actor has been restarted. */
  get tree(): TreeNode[] {
    return this.root.tree;
  }

  /** Runs one program with every tool granted. */
  async eval(program: string, options: EvalOptions = {}): Promise<Outcome> {
    if (typeof program !== "string") throw new TypeError("A program is a string of PTC-Lisp.");
    const request = requestFor({ program, args: {} }, options, EVAL_OPTIONS);
    try {
      const { data, limits } = options;
      request.job.args = data ? new Packed(data, limits?.valueBytes ?? this.host.limits.valueBytes) : NO_INPUTS;
    } catch (error) {
      return refused(endingOf(error), request.mission);
    }
    return runMission(this.host, request, {
      signal: options.signal,
      onProgress: options.onProgress,
      lazy: options.mission === undefined,
    });
  }

  async runOutcome<Which extends (keyof Agents & string) | Agent>(
    which: Which,
    ...given: InputAnd<Chosen<Agents, Which>, RunOptions>
  ): Promise<Outcome<ResultOf<Chosen<Agents, Which>>>> {
    const [args = {}, options = {}] = given;
    const { name, agent, definition } = this.find(which);
    const request = requestFor({ agent: name, definition, args: {} }, options, RUN_OPTIONS);
    let outcome: Outcome | undefined;
    try {
      request.job.args = toData(args, options.limits?.valueBytes ?? this.host.limits.valueBytes) as DataMap;
      const input = await checkInput({ name, agent, args: request.job.args });
      if ("status" in input) outcome = refused(input, request.mission);
    } catch (error) {
      outcome = refused(endingOf(error), request.mission);
    }
    if (!outcome) this.host.sandboxes.warm();
    outcome ??= await runMission(this.host, request, {
      agent,
      signal: options.signal,
      onProgress: options.onProgress,
    });
    return outcome as Outcome<ResultOf<Chosen<Agents, Which>>>;
  }

  /** Gives the agent's value, or throws a `MissionError` that carries the outcome. */
  async run<Which extends (keyof Agents & string) | Agent>(
    which: Which,
    ...given: InputAnd<Chosen<Agents, Which>, RunOptions>
  ): Promise<ResultOf<Chosen<Agents, Which>>> {
    const outcome = await this.runOutcome(which, ...given);
    if (outcome.status === "returned") return asValue(outcome.value);
    throw new MissionError(outcome as Outcome);
  }

  /** Hands a mission to the workers. Once this resolves it is stored, and will be run. */
  async submit<Name extends keyof Agents & string>(
    name: Name,
    ...given: InputAnd<Agents[Name], SubmitOptions>
  ): Promise<{ mission: Id<ResultOf<Agents[Name]>> }> {
    const [args, options] = given;
    if (typeof name === "string") this.find(name);
    return this.queue.submit(name, args, options);
  }

  /** Gives a mission's outcome once it has one. With a folder store and no worker, this runtime does the work. */
  wait<Result = Data>(mission: Id<Result>, options?: WaitOptions): Promise<Outcome<Result>> {
    return this.queue.wait(mission, options);
  }

  /** Stores a signal for a mission, once for each `id`, whether or not the mission waits for it yet. */
  signal(...given: Parameters<RuntimeQueueApi["signal"]>): ReturnType<RuntimeQueueApi["signal"]> {
    return this.queue.signal(...given);
  }

  /** Runs an agent on each row, through the queue, and gives how the batch ended. Results go to `onResult`. */
  async batch(
    which: (keyof Agents & string) | Agent,
    rows: BatchInput,
    options?: BatchOptions,
  ): Promise<BatchProgress> {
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
    ...given: InputAnd<Chosen<Agents, Which>, ChatOptions>
  ): Chat<ResultOf<Chosen<Agents, Which>>> {
    const [args = {}, options = {}] = given;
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

export async function createRuntime<
  Agents extends Record<string, Agent>,
  Stated extends Option = Option,
  ToolName extends string = string,
  Upstream extends string = string,
>(options: CheckedOptions<Agents, Stated, ToolName, Upstream> = {}): Promise<Runtime<Agents>> {
  return new Runtime<Agents>(await startHost(options), options);
}
