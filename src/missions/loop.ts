import type { RemoteScope } from "../actors/remote-scope.ts";
import type { Agent } from "../callables/agent.ts";
import { type Concealer, SHORTEST_CERTAIN } from "../data/conceal.ts";
import type { Data, DataMap } from "../data/data.ts";
import { merged } from "../data/merged.ts";
import type { ChatMemory, TurnEntry } from "../ledger/journal.ts";
import { subjectFailure } from "../ledger/outcome.ts";
import type { ProgramError, Turn, Verdict } from "../lisp/protocol.ts";
import { preview } from "../lisp/values/print.ts";
import type { Message, Model } from "../models/model.ts";
import { programIn } from "../models/reply.ts";
import { briefingFor, feedbackFor, LANGUAGE_CARD, taskFor } from "../prompts/prompt.ts";
import { textBriefing, textFeedback, textTask, textVerdict } from "../prompts/text-mode.ts";
import { fitted } from "../prompts/transcript.ts";
import { writesNote } from "../prompts/writes-note.ts";
import { withoutValues } from "../signatures/conform.ts";
import { type Contract, check } from "../signatures/contract.ts";
import { typeText } from "../signatures/type.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { tracedTurn } from "../telemetry/conventions.ts";
import { askModel, replayFailure } from "./ask-model.ts";
import { andThen, type Eventually } from "./eventually.ts";
import type { Frame, LoopEnding, Paused } from "./frame.ts";
import type { Gate } from "./gate.ts";
import { programLimits } from "./limits.ts";
import { secretsSoFar } from "./secrets.ts";
import { playTurn } from "./turn.ts";

/** One call of an agent, or one `eval`. */
export interface Loop {
  name: string;
  /** Tells this call from another at the same address, so that a recalled reply answers the same question. */
  identity: string;
  scope: RemoteScope;
  frame: Frame;
  /** A program wrote its prompt and its signature, and may have built secrets into them. */
  isAuthored?: boolean;
}

function pausedAt(verdict: Verdict, isResult: boolean): Paused {
  if (verdict.kind === "halted") return { status: "paused", complete: false };
  if ("error" in verdict) return { status: "paused", complete: false, error: verdict.error };
  return isResult
    ? { status: "paused", complete: true, value: verdict.value, pending: verdict.pending }
    : { status: "paused", complete: false };
}

const hasFailed = (verdict: Verdict): verdict is Verdict & { error: ProgramError } => "error" in verdict;

/** A result that does not fit the signature fails its turn. One that holds pending values is checked when applied. */
function validated(verdict: Verdict, returns: Contract | undefined, hasSecrets = false): Eventually<Verdict> {
  if (!returns || hasFailed(verdict) || verdict.kind === "halted" || verdict.pending) return verdict;
  return andThen(check(returns, verdict.value, "result"), (checked): Verdict => {
    if (checked.ok) return { ...verdict, value: checked.data };
    const problems = hasSecrets ? withoutValues(checked.message) : checked.message;
    const message = `The value does not fit ${typeText(returns.type).slice(0, 600)}: ${problems}.`;
    return { kind: "error", error: { reason: "invalid-return", message }, output: verdict.output };
  });
}

/** `play` is to cancel or detach the turn's cancellation when it is done. */
function inTurn<T extends LoopEnding | undefined>(
  { journal }: Gate,
  loop: Frame,
  number: number,
  play: (frame: Frame) => Promise<T>,
): Promise<T> {
  const cancellation = new Cancellation(loop.cancellation);
  const address = loop.address + number;
  return tracedTurn(loop.span, { journal, number, address }, (span) =>
    play({ ...loop, address, turnsLeft: loop.turnsLeft - number + 1, cancellation, span }),
  );
}

/** The turn as the journal has it, or as a rewind left it to be recalled. */
function recordedTurn({ journal }: Gate, asked: string, address: string): TurnEntry | undefined {
  const recorded = journal.at(address)?.turn;
  const recalled = recorded ? undefined : journal.recallTurn(asked, address);
  if (recalled) journal.record({ ...recalled, address, usage: undefined });
  return recorded ?? recalled;
}

function turnFor(
  { journal, run }: Gate,
  { at }: TurnEntry,
  source: string,
  address: string,
  wants: Turn["wants"],
  last = false,
): Turn {
  return {
    source,
    at,
    seed: `${journal.attempt.seed} ${address}`,
    limits: programLimits(run.limits),
    wants,
    last,
  };
}

function programEnding({ journal }: Gate, address: string, verdict: Verdict): LoopEnding {
  let ending: LoopEnding;
  if (verdict.kind === "halted" || journal.holdsWithin(address)) ending = pausedAt(verdict, true);
  else if (hasFailed(verdict)) ending = { status: "subject-failure", error: verdict.error };
  else ending = { status: "returned", value: verdict.value };
  if (verdict.output !== undefined) ending.output = verdict.output;
  return ending;
}

/** Apart from `runProgram`, so that a waiting program keeps none of that function's variables. */
const endingWith =
  (gate: Gate, address: string, returns: Contract | undefined) =>
  (played: Verdict): Eventually<LoopEnding> =>
    andThen(validated(played, returns, gate.run.host.secrets.length > 0), (verdict) =>
      programEnding(gate, address, verdict),
    );

/** Runs a program that is the whole of a loop: an `eval`, or a workflow. Its last value is its result. */
export function runProgram(
  gate: Gate,
  loop: Loop,
  source: string,
  { returns, last }: { returns?: Contract; last: boolean },
): Promise<LoopEnding> {
  return inTurn(gate, loop.frame, 1, (frame) => {
    const { address } = frame;
    const asked = `${loop.identity} 1`;
    const recorded = gate.journal.at(address)?.calls;
    let entry = recordedTurn(gate, asked, address);
    if (!entry) {
      entry = { type: "turn", address, asked, at: gate.now(), program: source };
      gate.journal.record(entry);
    }
    const turn = turnFor(gate, entry, source, address, "data", last);
    return playTurn(gate, loop.scope, turn, frame, recorded).then(endingWith(gate, address, returns));
  });
}

const ANSWER_CHARACTERS = 2000;

/** A chat's first message follows the agent's own task. A later one follows what the agent last returned. */
function chatMessage({ messages, answer, message }: ChatMemory & { message: string }, task: string): string {
  const before = messages.length === 0 ? task : answer === undefined ? undefined : `You returned: ${answer}`;
  return before ? `${before}\n\nThe user says: ${message}` : message;
}

/** An agent's turn loop: the model writes a program, it runs, and the model is told how it went. */
export class Conversation {
  private readonly gate: Gate;
  private readonly loop: Loop;
  private readonly agent: Agent;
  private readonly isText: boolean;
  private readonly system: string;
  private readonly messages: Message[];
  /** In a chat: this message, and how many messages and steps came before it. */
  private readonly chat: { said: string; messages: number; steps: number } | undefined;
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
      this.chat = { said: chatMessage(chat, ownTask()), messages: chat.messages.length, steps: loop.scope.log.length };
    }
    let opening = gate.journal.at(address)?.loop;
    if (!opening) {
      const task = (this.chat?.said ?? ownTask()) + this.writesMade();
      const briefing = shown(this.isText ? textBriefing(agent) : briefingFor(agent, grants));
      opening = { type: "loop", address, agent: loop.name, briefing, task };
      gate.journal.record(opening);
    }
    this.system = this.isText ? opening.briefing : `${LANGUAGE_CARD}\n\n${opening.briefing}`;
    this.messages = [...(chat?.messages ?? []), { role: "user", content: opening.task }];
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

  private get secrets(): Concealer {
    return secretsSoFar(this.gate.run, this.gate.journal, this.agent.secrets);
  }

  /** Only of the tools that this agent or its children can call: a child has no business seeing its parent's other writes. */
  private writesMade(): string {
    const { writes } = this.gate.run;
    return writesNote(writes?.rows.filter(({ tool }) => this.loop.frame.grants.reaches(tool)) ?? [], this.secrets);
  }

  private get isTop(): boolean {
    return this.loop.frame.address === "";
  }

  /** A candidate's advice goes with its latest message, and so is never part of what others fork from. */
  private advised(): Message[] {
    const { advice } = this.gate.policy;
    if (!advice || !this.isTop) return this.messages;
    return [...this.messages.slice(0, -1), { role: "user", content: `${this.messages.at(-1)?.content}\n\n${advice}` }];
  }

  private async ask(asked: string, frame: Frame): Promise<TurnEntry> {
    const { gate, system } = this;
    const messages = this.advised();
    const pinned = { task: this.chat?.messages ?? 0, writesMade: () => this.writesMade() };
    const prompt = (model: Model) => fitted({ system, messages }, model, pinned);
    const { text, cutOff, program, model, ms, usage } = await askModel(gate, frame, prompt, !this.isText);
    const found = this.isText ? undefined : program === undefined || cutOff ? programIn({ text, cutOff }) : { program };
    const entry: TurnEntry = {
      type: "turn",
      address: frame.address,
      asked,
      at: gate.now(),
      program: found && "program" in found ? found.program : undefined,
      reply: { text, cutOff, model: model.alias, revision: model.revision, ms },
      usage: merged(usage, { turns: 1 }),
      ...gate.budget.clocked(),
    };
    gate.budget.add({ turns: 1 });
    gate.journal.record(entry);
    return entry;
  }

  private async play(entry: TurnEntry, frame: Frame): Promise<Verdict> {
    const { reply = { text: "", cutOff: false } } = entry;
    if (this.isText) return validated(textVerdict(reply, this.agent), this.agent.signature.output);
    if (entry.program === undefined) {
      const found = programIn(reply);
      return {
        kind: "error",
        error: { reason: "no-program", message: "problem" in found ? found.problem : "There was no program." },
      };
    }
    const { scope } = this.loop;
    const turn = turnFor(this.gate, entry, entry.program, frame.address, "preview");
    const played = await playTurn(this.gate, scope, turn, frame, this.gate.journal.at(frame.address)?.calls);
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
    const messages: Message[] = [
      { role: "user", content: chat.said },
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
    if (!recorded && this.isTop && gate.policy.pauseBeforeAsking) return { status: "paused", complete: false };
    const entry = recorded ?? (await this.ask(asked, frame));
    let judged = gate.journal.at(address)?.verdict;
    // A turn that failed left nothing behind, so a resumed loop needs only what the model was told of it.
    if (!judged?.failed) {
      const verdict = await this.play(entry, frame);
      if (!judged && (verdict.kind === "halted" || gate.journal.holdsWithin(address)))
        return pausedAt(verdict, verdict.kind === "return");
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
          : this.secrets.printed(feedbackFor(verdict, frame.turnsLeft - 1)) + (error ? this.writesMade() : "");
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
