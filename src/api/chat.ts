import { randomUUID } from "node:crypto";
import { canonical, digest } from "../data/canonical.ts";
import { toData } from "../data/convert.ts";
import type { Data, DataMap } from "../data/data.ts";
import type { Host } from "../engine/host.ts";
import { clear, type ScopeCache } from "../engine/loop/agents.ts";
import { runMission } from "../engine/run-mission.ts";
import { CarriedSecrets } from "../engine/secrets.ts";
import type { ChatMemory, Entry } from "../ledger/entries.ts";
import { HistoryWriter } from "../ledger/histories.ts";
import { missionKey, missions } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { type Resumption, Thread } from "../ledger/threads.ts";
import type { Agent } from "../tools/agent.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { keptIn, mayGoOn, OpenMessages, type StoredMessage } from "./open-messages.ts";
import { checkName, overriding, RUN_OPTIONS, type RunOptions, requestFor, runOptionsBut } from "./options.ts";
import { answerAgain, missionOfMessage } from "./resent-message.ts";
import { recallSecrets, unbegun } from "./resumption.ts";

export interface ChatOptions extends Omit<RunOptions, "mission" | "signal"> {
  /** Opens the chat of this id, in any process, or begins it. */
  id?: string | undefined;
}
export interface MessageOptions extends Omit<RunOptions, "mission" | "tenant"> {
  /** Sending the same id again gives that message's outcome, or resumes it, and makes no new message. */
  id?: string | undefined;
}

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
  /** What the ledger knows its writes by. */
  private readonly session: string;
  private readonly host: Host;
  private readonly speaker: Speaker;
  private readonly args: DataMap;
  private readonly options: RunOptions;
  /** Only a chat that was given an id can be opened again, and so has one. */
  private readonly thread: Thread<StoredMessage[]> | undefined;
  private memory: ChatMemory = { messages: [], steps: [] };
  /** The key of the latest message in `memory`. */
  private last: string | undefined;
  private history = new HistoryWriter();
  private secrets: CarriedSecrets;
  private open: OpenMessages;
  private readonly scopeCache: ScopeCache = {};
  private idle: NodeJS.Timeout | undefined;
  private latest: Promise<unknown> = Promise.resolve();

  constructor(host: Host, speaker: Speaker, args: unknown, given: ChatOptions) {
    refuseUnknownOptions("A chat", given, [...runOptionsBut("mission", "signal"), "id"]);
    if (speaker.agent.prompt === undefined) throw new TypeError("A chat needs an agent with a prompt, not a workflow.");
    const { id, ...options } = given;
    checkName("id", id);
    this.session = `chat-${id ?? randomUUID()}`;
    this.host = host;
    this.speaker = speaker;
    this.args = toData(args, options.limits?.valueBytes ?? host.limits.valueBytes) as DataMap;
    this.options = options;
    this.secrets = new CarriedSecrets(host, speaker.agent.secrets);
    this.open = new OpenMessages(host.database, this.secrets);
    if (id === undefined) return;
    const subject = digest(canonical([speaker.name, this.args]));
    this.thread = new Thread(host, missionKey(this.session, options.tenant), subject);
  }

  /** Messages are answered one at a time, in the order sent. One that fails leaves nothing behind but its writes. */
  send(message: string, given: MessageOptions = {}): Promise<Outcome<Result>> {
    const outcome = this.latest.then(() => {
      if (typeof message !== "string" || message.trim() === "")
        throw new TypeError("A message is a string with some text.");
      const { id, ...overrides } = given;
      checkName("A message's id", id);
      const mission = id === undefined ? undefined : missionOfMessage(this.session, id);
      const options = { ...overriding(this.options, overrides), mission };
      const answer = async (): Promise<Outcome> =>
        (await this.answerIfResent(message, options)) ?? this.answer(message, options);
      return this.thread?.take(options.signal, (from) => this.resume(from), answer).catch(unbegun) ?? answer();
    });
    this.latest = outcome.catch(() => {});
    return outcome as Promise<Outcome<Result>>;
  }

  private async resume({ history, state = [], last, base, newest }: Resumption<StoredMessage[]>): Promise<void> {
    clear(this.scopeCache);
    const { messages = [], steps = [], answer } = (base && "agent" in base.job && base.job.chat) || {};
    this.memory = { messages, steps, answer };
    this.last = last;
    const kept = base?.record.state === "returned" ? base.journal.map(keptIn).findLast(Boolean) : undefined;
    if (base && kept) this.remember(base.record.id, kept);
    this.history = history;
    this.secrets = new CarriedSecrets(this.host, this.speaker.agent.secrets);
    recallSecrets(this.secrets, newest, base);
    this.open = new OpenMessages(this.host.database, this.secrets);
    await this.open.restore(state, last);
  }

  /** Comes before `catchUp`, which gives up on a message that failed. The next one finds out what came of this. */
  private async answerIfResent(text: string, options: RunOptions): Promise<Outcome | undefined> {
    const { mission, tenant, signal, onProgress } = options;
    const stored = mission && (await this.host.database.get(missions, missionKey(mission, tenant)));
    if (!stored) return undefined;
    const { name, agent, definition } = this.speaker;
    const request = {
      ...requestFor({ agent: name, definition, args: this.args }, options, RUN_OPTIONS),
      session: this.session,
    };
    const resent = { stored, text, request, isOpen: this.open.has(stored.value.id) };
    return answerAgain(this.host, resent, { agent, signal, onProgress, onEntry: this.secrets.observe });
  }

  private async answer(message: string, options: RunOptions): Promise<Outcome> {
    // A message joins the chat only where it left it, since a later one may have changed what its programs used.
    await this.open.catchUp(({ id, before }, kept) => {
      if (before !== this.last) return false;
      this.remember(id, kept);
      return true;
    });
    const { name, agent, definition } = this.speaker;
    const { news: told, waiting } = this.open;
    const news = told.map(({ text }) => text).join("\n");
    const chat = { ...this.memory, message, ...(news && { news }), ...(waiting && { waiting }) };
    const job = this.secrets.into({ agent: name, definition, args: this.args, chat });
    const request = { ...requestFor(job, options, RUN_OPTIONS), session: this.session, history: this.history };
    const id = missionKey(request.mission, request.tenant);
    const sent = { id, awaitsDecision: false, before: this.last, told: told.map((report) => report.id) };
    await this.thread?.begin(id, this.last, [...this.open.stored, sent]);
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
      this.remember(id, kept);
      this.open.markTold(sent.told);
    } else this.open.add({ ...sent, text: message, awaitsDecision: mayGoOn(outcome.status) });
    if (scopeCache && outcome.status === "returned") this.idle = setTimeout(clear, IDLE_MS, scopeCache).unref();
    else clear(this.scopeCache);
    await this.thread?.save(this.last, this.open.stored);
    return outcome;
  }

  private remember(id: string, kept: ChatMemory): void {
    const { messages, steps } = this.memory;
    this.memory = { ...kept, messages: messages.concat(kept.messages), steps: steps.concat(kept.steps) };
    this.last = id;
  }
}
