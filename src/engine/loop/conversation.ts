import type { Data, DataMap } from "../../data/data.ts";
import { type Redactor, SHORTEST_CERTAIN } from "../../data/redactor.ts";
import type { ChatMemory, ChatMessage, TurnEntry } from "../../ledger/entries.ts";
import { subjectFailure } from "../../ledger/outcome.ts";
import { EDITION, type ProgramError, type Verdict } from "../../lisp/protocol.ts";
import { preview } from "../../lisp/values/print.ts";
import type { Message, Model } from "../../models/model.ts";
import { WAIT_CARD } from "../../models/prompts/durable-cards.ts";
import { briefingFor, feedbackFor, LANGUAGE_CARD, taskFor } from "../../models/prompts/prompt.ts";
import { textBriefing, textFeedback, textTask, textVerdict } from "../../models/prompts/text-mode.ts";
import { fitted } from "../../models/prompts/transcript.ts";
import { programIn } from "../../models/reply.ts";
import { type Agent, PLACEHOLDER } from "../../tools/agent.ts";
import { WAIT } from "../../tools/grants.ts";
import { judgeOf } from "../checks/judge.ts";
import { hasFailed, validated } from "../checks/result.ts";
import type { Frame, LoopEnding } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { secretsSoFar } from "../secrets.ts";
import { amendmentsNote, NOT_AS_WRITTEN } from "./amendments-note.ts";
import { askModel, replayFailure } from "./ask-model.ts";
import { inTurn, type Loop, pausedAt, recordedTurn, turnFor } from "./loop.ts";
import { framed, inheritedTurn, resuming } from "./precedents.ts";
import { playTurn } from "./turn.ts";
import { isToldOf, writesNote } from "./writes-note.ts";

const ANSWER_CHARACTERS = 2000;

/** A chat's first message follows the agent's own task. A later one follows what the agent last returned. */
function chatMessage({ messages, answer, message, news }: ChatMemory & ChatMessage, task: string): string {
  const last = messages.length === 0 ? task : answer === undefined ? undefined : `You returned: ${answer}`;
  const before = [last, news].filter(Boolean).join("\n\n");
  return before ? `${before}\n\nThe user says: ${message}` : message;
}

/** A chat outlives deploys, and must follow the prompt that its agent has now. */
function underTask(messages: ChatMemory["messages"], task: string): Message[] {
  const [first] = messages;
  if (first?.task === undefined || first.task === task || !first.content.startsWith(first.task)) return messages;
  const said = first.content.slice(first.task.length).trimStart();
  return messages.with(0, { role: "user", content: `${task}\n\n${said}` });
}

/** An agent's turn loop: the model writes a program, it runs, and the model is told how it went. */
export class Conversation {
  private readonly gate: Gate;
  private readonly loop: Loop;
  private readonly agent: Agent;
  private readonly isText: boolean;
  private readonly system: string;
  private readonly messages: Message[];
  /** In a chat: this message, the agent's task, and how many messages and steps came before it. */
  private readonly chat: { said: string; task: string; messages: number; steps: number } | undefined;
  private lastError: ProgramError | undefined;

  constructor(gate: Gate, loop: Loop, agent: Agent, args: DataMap) {
    this.gate = gate;
    this.loop = loop;
    this.agent = agent;
    this.isText = agent.mode === "text";
    const { address, grants } = loop.frame;
    const { job } = gate.journal;
    const chat = address === "" && "agent" in job ? job.chat : undefined;
    const secrets = this.secrets.learn(args);
    const shown = (text: string): string => (loop.isAuthored ? secrets.printed(text) : text);
    const ownTask = (): string =>
      shown((this.isText ? textTask : taskFor)(agent, secrets.data(args, SHORTEST_CERTAIN)));
    if (chat) {
      if (loop.scope.log.length === 0) for (const step of chat.steps) loop.scope.log.push(step);
      const task = ownTask();
      this.chat = { said: chatMessage(chat, task), task, messages: chat.messages.length, steps: loop.scope.log.length };
    }
    let opening = gate.journal.at(address)?.loop;
    if (!opening) {
      const waiting = chat?.waiting ? `\n\n${chat.waiting}` : "";
      const task = (this.chat?.said ?? ownTask()) + waiting + this.writesMade();
      const briefing = shown(this.isText ? textBriefing(agent) : briefingFor(agent, grants) + this.waitCard);
      opening = { type: "loop", address, agent: loop.name, briefing, task };
      gate.journal.record(opening);
    }
    this.system = this.isText ? opening.briefing : `${LANGUAGE_CARD}\n\n${opening.briefing}`;
    const earlier = chat && this.chat ? underTask(chat.messages, this.chat.task) : [];
    this.messages = [...earlier, { role: "user", content: opening.task }];
  }

  async run(): Promise<LoopEnding> {
    const { frame } = this.loop;
    for (let number = 1; number <= frame.turnsLeft; number++) {
      const ending = await inTurn(this.gate, frame, number, (turn) =>
        this.takeTurn(number, turn).finally(() => turn.cancellation.detach()),
      );
      if (ending) return ending;
    }
    if (this.lastError) return { status: "subject-failure", error: this.lastError };
    return subjectFailure("turn-limit", `The agent used its turns limit of ${frame.turnsLeft} without returning.`);
  }

  private get secrets(): Redactor {
    return secretsSoFar(this.gate.run, this.gate.journal, this.agent.secrets);
  }

  private writesMade(): string {
    const { run, journal } = this.gate;
    const secrets = secretsSoFar(run, journal, [...this.agent.secrets, ...(run.writes?.secrets ?? [])]);
    return writesNote(run.writes?.rows ?? [], secrets, (tool) => isToldOf(tool, this.loop.frame));
  }

  private get waitCard(): string {
    const isWanted = this.agent.tools.includes(WAIT) && !this.loop.frame.grants.find(WAIT);
    return isWanted ? `\n\n${WAIT_CARD}` : "";
  }

  /** The lines of the agent's prompt before its first placeholder. A program may have built its own from its data. */
  private get opening(): string | undefined {
    const { prompt = "" } = this.agent;
    const at = prompt.search(PLACEHOLDER);
    if (at < 0 && this.loop.isAuthored) return undefined;
    return (at < 0 ? prompt : prompt.slice(0, prompt.lastIndexOf("\n", at) + 1)).trimEnd();
  }

  private get isTop(): boolean {
    return this.loop.frame.address === "";
  }

  /** A candidate's advice goes with its latest message, and so is never part of what others fork from. */
  private advised(): Message[] {
    const { advice } = this.gate.mode;
    if (!advice || !this.isTop) return this.messages;
    return [...this.messages.slice(0, -1), { role: "user", content: `${this.messages.at(-1)?.content}\n\n${advice}` }];
  }

  private async ask(asked: string, frame: Frame): Promise<TurnEntry> {
    const { gate, system } = this;
    const messages = this.advised();
    const pinned = { task: this.chat?.messages ?? 0, writesMade: () => this.writesMade() };
    const prompt = (model: Model) => ({ ...fitted({ system, messages }, model, pinned), opening: this.opening });
    const { text, cutOff, program, model, ms, usage } = await askModel(gate, frame, prompt, !this.isText);
    const found = this.isText ? undefined : program === undefined || cutOff ? programIn({ text, cutOff }) : { program };
    const draft: TurnEntry = {
      type: "turn",
      address: frame.address,
      asked,
      task: this.loop.task,
      at: gate.now(),
      program: found && "program" in found ? found.program : undefined,
      edition: EDITION,
      reply: { text, cutOff, model: model.alias, revision: model.revision, ms },
      usage: { ...usage, turns: 1 },
      ...gate.budget.clocked(),
    };
    gate.budget.add({ turns: 1 });
    return resuming(gate, this.loop, draft);
  }

  private async play(entry: TurnEntry, frame: Frame): Promise<Verdict> {
    const { reply = { text: "", cutOff: false } } = entry;
    if (this.isText)
      return validated(textVerdict(reply, this.agent), this.agent.signature.output, this.secrets.isNeeded);
    if (entry.program === undefined) {
      const found = programIn(reply);
      return {
        kind: "error",
        error: { reason: "no-program", message: "problem" in found ? found.problem : "There was no program." },
      };
    }
    const { scope } = this.loop;
    const turn = turnFor(this.gate, entry, entry.program, "preview");
    const within = await framed(this.gate, frame, entry);
    const recorded = this.gate.journal.at(frame.address)?.calls;
    const judge = judgeOf(frame.grants, this.agent.signature.output, () => this.secrets);
    const played = this.gate.closing(await playTurn(this.gate, scope, turn, within, recorded, judge), frame.address);
    const verdict =
      played.kind === "return" ? await validated(played, this.agent.signature.output, this.secrets.isNeeded) : played;
    if (!hasFailed(verdict)) return verdict;
    scope.undo();
    verdict.error.message = this.secrets.failure(verdict.error.message);
    return verdict;
  }

  /** Journals what this message adds to its chat. */
  private keep({ address, reply }: TurnEntry, value: Data): void {
    const { chat, gate } = this;
    if (!chat) return;
    const messages: ChatMemory["messages"] = [
      { role: "user", content: chat.said, ...(chat.messages === 0 && { task: chat.task }) },
      ...this.messages.slice(chat.messages + 1),
      { role: "assistant", content: reply?.text ?? "" },
    ];
    const answer = this.isText ? undefined : preview(this.secrets.data(value, SHORTEST_CERTAIN), ANSWER_CHARACTERS);
    const kept = { messages, steps: this.loop.scope.log.slice(chat.steps), answer };
    gate.journal.record({ type: "verdict", address, failed: false, kept });
  }

  /** Gives how the loop ends, or undefined if it goes on. */
  private async takeTurn(number: number, frame: Frame): Promise<LoopEnding | undefined> {
    const { gate, messages } = this;
    const { address } = frame;
    const asked = `${this.loop.identity} ${number}`;
    replayFailure(gate, frame);
    const recorded = recordedTurn(gate, asked, address);
    if (!recorded && this.isTop && gate.mode.pauseBeforeAsking) return { status: "paused", complete: false };
    const entry = recorded ?? inheritedTurn(frame, this.loop, asked) ?? (await this.ask(asked, frame));
    if (!recorded) gate.journal.record(entry);
    let judged = gate.journal.at(address)?.verdict;
    // A turn that failed left nothing behind, so a resumed loop needs only what the model was told of it.
    if (!judged?.failed) {
      let verdict = await this.play(entry, frame);
      if (!judged && (verdict.kind === "halted" || gate.journal.holdsWithin(address)))
        return pausedAt(verdict, verdict.kind === "return");
      const wasTold = (line: string): boolean => messages.some(({ content }) => content.includes(line));
      const amendments = judged ? undefined : amendmentsNote(gate.journal, address, () => this.secrets, wasTold);
      if (amendments && verdict.kind === "return" && frame.turnsLeft > 1) {
        this.loop.scope.undo();
        verdict = { kind: "error", error: NOT_AS_WRITTEN, output: verdict.output };
      }
      if (verdict.kind === "return") {
        if (!judged) this.keep(entry, verdict.value);
        return { status: "returned", value: verdict.value };
      }
      if (verdict.kind === "fail") return { status: "subject-failure", error: verdict.error };
      const error = hasFailed(verdict) ? verdict.error : undefined;
      if (judged && error) throw new Error(`Turn ${address} had succeeded, but failed on replay: ${error.message}`);
      if (!judged) {
        const feedback = this.isText
          ? textFeedback(verdict)
          : this.secrets.printed(feedbackFor(verdict, frame.turnsLeft - 1)) +
            (amendments ? `\n\n${amendments}` : "") +
            (error ? this.writesMade() : "");
        judged = { type: "verdict", address, failed: error !== undefined, error, feedback };
        gate.journal.record(judged);
      }
    }
    this.lastError = judged.error;
    messages.push(
      { role: "assistant", content: entry.reply?.text || "(empty)" },
      { role: "user", content: judged.feedback ?? "" },
    );
    return undefined;
  }
}
