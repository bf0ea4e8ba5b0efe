import { randomUUID } from "node:crypto";
import { toData } from "../data/convert.ts";
import type { Data, DataMap } from "../data/data.ts";
import type { Host } from "../engine/host.ts";
import { clear, type ScopeCache } from "../engine/loop/agents.ts";
import { runMission } from "../engine/run-mission.ts";
import { CarriedSecrets } from "../engine/secrets.ts";
import type { ChatMemory, Entry } from "../ledger/entries.ts";
import { HistoryWriter } from "../ledger/histories.ts";
import { missionKey } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import type { Agent } from "../tools/agent.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { keptIn, type OpenMessage, OpenMessages } from "./open-messages.ts";
import { overriding, RUN_OPTIONS, type RunOptions, requestFor, runOptionsBut } from "./options.ts";

export type ChatOptions = Omit<RunOptions, "mission" | "signal">;
export type MessageOptions = Omit<RunOptions, "mission" | "tenant">;

/** A chat is never closed, so its memory in the sandbox is freed when it goes quiet, and rebuilt if it goes on. */
const IDLE_MS = 300_000;

interface Speaker {
  name: string;
  agent: Agent;
  definition?: Data;
}

/**
 * A conversation with one agent, which keeps its transcript and its definitions. Each message is a mission stored with
 * all it needs, so it can be planned, applied and resumed like any other. The ledger treats their writes as one mission's.
 */
export class Chat<Result = Data> {
  private readonly id = `chat-${randomUUID()}`;
  private readonly host: Host;
  private readonly speaker: Speaker;
  private readonly args: DataMap;
  private readonly options: ChatOptions;
  private memory: ChatMemory = { messages: [], steps: [] };
  private readonly history = new HistoryWriter();
  private readonly secrets: CarriedSecrets;
  private readonly open: OpenMessages;
  private readonly scopeCache: ScopeCache = {};
  private idle: NodeJS.Timeout | undefined;
  private latest: Promise<unknown> = Promise.resolve();

  constructor(host: Host, speaker: Speaker, args: unknown, options: ChatOptions) {
    refuseUnknownOptions("A chat", options, runOptionsBut("mission", "signal"));
    if (speaker.agent.prompt === undefined) throw new TypeError("A chat needs an agent with a prompt, not a workflow.");
    this.host = host;
    this.speaker = speaker;
    this.args = toData(args, options.limits?.valueBytes ?? host.limits.valueBytes) as DataMap;
    this.options = options;
    this.secrets = new CarriedSecrets(host, speaker.agent.secrets);
    this.open = new OpenMessages(host.database, this.secrets);
  }

  /** Messages are answered in the order sent. One that fails leaves nothing behind but its writes. */
  send(message: string, options: MessageOptions = {}): Promise<Outcome<Result>> {
    const outcome = this.latest.then(() => this.answer(message, options));
    this.latest = outcome.catch(() => {});
    return outcome as Promise<Outcome<Result>>;
  }

  private async answer(message: string, given: MessageOptions): Promise<Outcome> {
    if (typeof message !== "string" || message.trim() === "")
      throw new TypeError("A message is a string with some text.");
    const options = overriding(this.options, given);
    await this.open.catchUp((earlier, kept) => this.join(earlier, kept));
    const { name, agent, definition } = this.speaker;
    const {
      memory: before,
      open: { news: told, waiting },
    } = this;
    const news = told.map(({ text }) => text).join("\n");
    const chat = { ...before, message, ...(news && { news }), ...(waiting && { waiting }) };
    const job = this.secrets.into({ agent: name, definition, args: this.args, chat });
    const request = { ...requestFor(job, options, RUN_OPTIONS), session: this.id, history: this.history };
    const { signal, onProgress, candidates } = options;
    clearTimeout(this.idle);
    // A vote runs a message many times over, each from the same start.
    const scopeCache = candidates ? undefined : this.scopeCache;
    let kept: ChatMemory | undefined;
    const onEntry = (entry: Entry): void => {
      this.secrets.observe(entry);
      kept = keptIn(entry) ?? kept;
    };
    const outcome = await runMission(this.host, request, { agent, signal, onProgress, onEntry, scopeCache });
    this.secrets.learn(request.context ?? null);
    // Not left to be read from the store, where it may be pruned before the next message.
    if (outcome.status === "returned" && kept) {
      this.remember(kept);
      this.open.markTold(told);
    } else {
      const awaitsDecision = outcome.status === "planned" || outcome.status === "diverged";
      this.open.add({ id: missionKey(request.mission, request.tenant), text: message, awaitsDecision, before, told });
    }
    if (scopeCache && outcome.status === "returned") this.idle = setTimeout(clear, IDLE_MS, scopeCache).unref();
    else clear(this.scopeCache);
    return outcome;
  }

  /** A message joins the chat only where it left it, since a later one may have changed what its programs used. */
  private join({ before }: OpenMessage, kept: ChatMemory): boolean {
    if (before !== this.memory) return false;
    this.remember(kept);
    return true;
  }

  private remember(kept: ChatMemory): void {
    const { messages, steps } = this.memory;
    this.memory = { ...kept, messages: messages.concat(kept.messages), steps: steps.concat(kept.steps) };
  }
}
