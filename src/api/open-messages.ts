import { SHORTEST_CERTAIN } from "../data/redactor.ts";
import { shortened } from "../data/shorten.ts";
import type { CarriedSecrets } from "../engine/secrets.ts";
import type { Database } from "../ledger/database.ts";
import type { ChatMemory, Entry } from "../ledger/entries.ts";
import {
  type JournalPart,
  journalLog,
  type MissionRecord,
  missions,
  outcomes,
  readJournal,
} from "../ledger/missions.ts";
import type { Effect, Outcome } from "../ledger/outcome.ts";
import { plans } from "../ledger/plans.ts";
import { preview } from "../lisp/values/print.ts";

const QUOTED_CHARACTERS = 500;
const ANSWER_CHARACTERS = 2000;
const MOST_MESSAGES = 10;
const MOST_WRITES = 10;

const NOT_AGAIN = "Do not ask for the same writes again unless the user wants them twice.";

const ENDED = new Set<MissionRecord["state"]>(["returned", "subject-failure", "provider-failure", "cancelled"]);

const hasEnded = ({ state, prunedAt }: MissionRecord): boolean => ENDED.has(state) || prunedAt !== undefined;

const PAUSED = new Set<MissionRecord["state"]>(["planned", "diverged", "waiting"]);

/** Whether a mission in this state waits for a person, a time or a signal. */
export const mayGoOn = (state: MissionRecord["state"]): boolean => PAUSED.has(state);

export const keptIn = (entry: Entry): ChatMemory | undefined => (entry.type === "verdict" ? entry.kept : undefined);

/** A message that did not return when it was sent, and may go on elsewhere. */
export interface StoredMessage {
  /** The key of its mission. */
  id: string;
  /** It stopped for a person's decision, or to wait. Any other is looked at only before the next message. */
  awaitsDecision: boolean;
  /** The key of the latest message that the chat held when it was sent. */
  before: string | undefined;
  /** The reports that it was given, which are part of the transcript if it joins that. */
  told: readonly string[];
  /** Once it has ended: whether it became part of the chat. */
  hasJoined?: boolean | undefined;
}

/** Its text is stored only with its mission. */
export interface OpenMessage extends StoredMessage {
  text: string;
}

/** What the model is told of an earlier message. */
export interface Report {
  /** The key of its mission. */
  id: string;
  text: string;
}

/** Follows a chat's messages that wait in a plan, until each has ended and the transcript says how. */
export class OpenMessages {
  private readonly database: Database;
  private readonly secrets: CarriedSecrets;
  /** Each with its report, as of that version of its mission's record. */
  private readonly open = new Map<OpenMessage, { text: string; version: string } | undefined>();
  private readonly ended = new Map<string, { message: OpenMessage; text: string }>();

  constructor(database: Database, secrets: CarriedSecrets) {
    this.database = database;
    this.secrets = secrets;
  }

  add(message: OpenMessage): void {
    this.open.set(message, undefined);
  }

  has(id: string): boolean {
    return [...this.open.keys()].some((message) => message.id === id);
  }

  /** What another process needs, to follow the same messages. */
  get stored(): StoredMessage[] {
    const messages = [...[...this.ended.values()].map(({ message }) => message), ...this.open.keys()];
    return messages.map(({ text: _erasable, ...message }) => message);
  }

  /** Takes up those that have not been pruned. `last` is the latest message that the chat holds. */
  async restore(messages: readonly StoredMessage[], last: string | undefined): Promise<void> {
    for (const message of messages) {
      const [part] = await this.database.log<JournalPart>(journalLog(message.id), 0, 1);
      const [first] = part?.entries ?? [];
      const text = first?.type === "job" && "agent" in first.job ? first.job.chat?.message : undefined;
      if (text !== undefined) this.add({ ...message, text, ...(message.id === last && { hasJoined: true }) });
    }
  }

  /** What came of the messages that have ended since the transcript last said. */
  get news(): Report[] {
    return [...this.ended].map(([id, { text }]) => ({ id, text }));
  }

  /** The transcript now holds these. */
  markTold(ids: readonly string[]): void {
    for (const id of ids) this.ended.delete(id);
  }

  /** A note on the messages that have yet to end, if there are any. */
  get waiting(): string | undefined {
    const reports = [...this.open.values()].flatMap((report) => report?.text ?? []);
    if (reports.length === 0) return undefined;
    const older = reports.length > MOST_MESSAGES ? [`${reports.length - MOST_MESSAGES} older messages wait too.`] : [];
    return [...older, ...reports.slice(-MOST_MESSAGES), NOT_AGAIN].join("\n");
  }

  /**
   * Reads how each stands, since a plan may be decided anywhere. `join` is offered what a message that has returned
   * would add to the chat, and says whether it took that.
   */
  async catchUp(join: (message: OpenMessage, kept: ChatMemory) => boolean): Promise<void> {
    const messages = [...this.open.keys()];
    if (messages.length === 0) return;
    const ids = messages.map(({ id }) => id);
    const records = await this.database.getMany(missions, ids);
    for (const [index, message] of messages.entries()) {
      const loaded = records[index];
      if (loaded && (mayGoOn(loaded.value.state) || loaded.value.plan)) message.awaitsDecision = true;
      if (!loaded || (!message.awaitsDecision && loaded.value.state !== "returned")) this.open.delete(message);
      else if (hasEnded(loaded.value)) await this.close(message, loaded.value, join);
      else if (this.open.get(message)?.version !== loaded.version) {
        const text = `${this.about(message)} ${await this.standing(loaded.value)}`;
        this.open.set(message, { text, version: loaded.version });
      }
    }
  }

  private async close(
    message: OpenMessage,
    record: MissionRecord,
    join: (message: OpenMessage, kept: ChatMemory) => boolean,
  ): Promise<void> {
    const [journal, outcome, decision] = await Promise.all([
      readJournal(this.database, record.id),
      this.outcomeOf(record),
      this.decisionOn(record),
    ]);
    for (const entry of journal) this.secrets.observe(entry);
    const kept = record.state === "returned" ? journal.map(keptIn).findLast(Boolean) : undefined;
    const hasJoined = message.hasJoined ?? (kept !== undefined && join(message, kept));
    this.open.delete(message);
    if (hasJoined) this.markTold(message.told);
    // A transcript shows that a program asked for a write, but not that the write was refused.
    if (hasJoined && !decision?.isRejected) return;
    const ending = hasJoined ? "" : ` ${this.ending(record, outcome)} Nothing that it defined is defined now.`;
    const text = `${this.about(message)} no longer waits.${decision?.text ?? ""}${ending}`;
    this.ended.set(message.id, { message: { ...message, hasJoined }, text });
  }

  private about({ text }: OpenMessage): string {
    return `The user's earlier message ${JSON.stringify(shortened(text, QUOTED_CHARACTERS))}`;
  }

  private async outcomeOf({ id }: MissionRecord): Promise<Outcome | undefined> {
    return (await this.database.get(outcomes, id))?.value.outcome;
  }

  private async decisionOn({ plan: id }: MissionRecord): Promise<{ isRejected: boolean; text: string } | undefined> {
    const plan = id === undefined ? undefined : (await this.database.get(plans, id))?.value;
    if (!plan?.decision) return undefined;
    if (plan.state !== "rejected") return { isRejected: false, text: " Its plan was approved." };
    const { note } = plan.decision;
    const why = note ? `, with the note ${JSON.stringify(this.hidden(note))}` : "";
    return {
      isRejected: true,
      text: ` Its plan was rejected${why}.${this.listed("These were not sent", plan.writes)}`,
    };
  }

  private async standing(record: MissionRecord): Promise<string> {
    // A plan that was applied in part may have read a secret since, and copied it into the writes that now wait.
    if (record.epoch > 1 && this.secrets.redactor.isNeeded)
      for (const entry of await readJournal(this.database, record.id)) this.secrets.observe(entry);
    if (record.state === "diverged") return "waits for a person to choose between the programs written for it.";
    const outcome = record.state === "planned" ? await this.outcomeOf(record) : undefined;
    if (outcome?.status === "planned")
      return `waits in a plan for a person's approval.${this.listed("These are held, and not yet sent", outcome.plan.writes)}`;
    return `has yet to be finished: it is ${record.state}.${(await this.decisionOn(record))?.text ?? ""}`;
  }

  private ending({ state }: MissionRecord, outcome: Outcome | undefined): string {
    if (outcome?.status === "returned") {
      const value = this.secrets.redactor.learn(outcome.value).data(outcome.value, SHORTEST_CERTAIN);
      return `It returned: ${preview(value, ANSWER_CHARACTERS)}.`;
    }
    if (outcome && "error" in outcome) return `It failed: ${JSON.stringify(this.hidden(outcome.error.message))}.`;
    return `It ended as ${state}${outcome ? "" : ", and its details have been erased"}.`;
  }

  private hidden(text: string): string {
    return shortened(this.secrets.redactor.failure(text), QUOTED_CHARACTERS);
  }

  private listed(heading: string, writes: readonly Pick<Effect, "tool" | "args">[]): string {
    if (writes.length === 0) return "";
    const { redactor } = this.secrets;
    const calls = writes
      .slice(0, MOST_WRITES)
      .map(({ tool, args }) => `(tool/${tool} ${preview(redactor.learn(args).data(args, SHORTEST_CERTAIN), 400)})`);
    const more = writes.length > MOST_WRITES ? ` and ${writes.length - MOST_WRITES} more` : "";
    return ` ${heading}: ${calls.join(" ")}${more}.`;
  }
}
