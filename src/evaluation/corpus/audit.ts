import { sameData } from "../../data/canonical.ts";
import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { isRedactionOf } from "../../data/redact.ts";
import type { Frame, LoopEnding, Served } from "../../engine/frame.ts";
import type { Audit, Gate } from "../../engine/gate/gate.ts";
import { services } from "../../engine/loop/services.ts";
import { addressOf, type CallEntry, type Entry, lineage } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { type Ending, runtimeFailure, Stop } from "../../ledger/outcome.ts";
import type { CallRequest, CatchableError, Reply, Verdict } from "../../lisp/protocol.ts";
import { callText, type Divergence, errorText, replyText, sideBySide } from "./divergence.ts";
import { isResourceLimit, type RecordedTurn, type Recording } from "./recording.ts";
import { shownIn, showsTheSame } from "./shown.ts";

/** How an attempt of `agent.retry/run` ended, if another followed it. */
const FAILED_OVER = { status: "provider-failure" } as Ending;

const outcomeIn = (reply: Reply): DataMap => ("value" in reply && isDataMap(reply.value) ? reply.value : {});

function failureIn(reply: Reply, isOutcome: boolean): CatchableError | undefined {
  if ("error" in reply) return reply.error;
  const { status, error } = outcomeIn(reply);
  return isOutcome && status === "subject-failure" && isDataMap(error)
    ? (error as unknown as CatchableError)
    : undefined;
}

/**
 * Where in its program an agent failed is no part of what it gave: redaction moves columns. Nor is how much of its
 * message is hidden, since a replay does not know the same secrets as the run that it replays.
 */
function endsAlike(recorded: Reply, now: Reply, isOutcome = false): boolean {
  const [before, after] = [failureIn(recorded, isOutcome), failureIn(now, isOutcome)];
  if (!before || !after) return sameData(recorded as Data, now as Data);
  return (
    before.reason === after.reason &&
    (isRedactionOf(before.message, after.message) || isRedactionOf(after.message, before.message))
  );
}

const verdictText = (verdict: Verdict | undefined): string =>
  !verdict ? "waits for another call" : "error" in verdict ? errorText(verdict.error) : "ended without it";

/** Holds a pass to its recording, and stops it at the first difference. */
export class Auditor implements Audit {
  divergence: Omit<Divergence, "changedPreludes"> | undefined;
  /** By address, what each turn showed its model this time. */
  readonly shown = new Map<string, string[] | undefined>();
  /** The addresses of the calls that a program asked for just as they were recorded. */
  private readonly confirmed = new Set<string>();
  private readonly recording: Recording;
  private readonly journal: Journal;
  private readonly turns: Map<string, RecordedTurn>;
  /** The calls of agents that a provider's failure ended. The record stops where that happened, and so must they. */
  private readonly cutShort = new Map<string, Ending>();

  constructor(recording: Recording, journal: Journal) {
    this.recording = recording;
    this.journal = journal;
    this.turns = new Map(recording.turns.map((turn) => [turn.address, turn]));
    journal.onRecord = (entry) => this.judged(entry);
  }

  /** A resume hands a child agent's recorded answer back. Here its programs run again, and must give that answer. */
  answering(gate: Gate, entry: CallEntry, request: CallRequest, frame: Frame): Promise<void> | undefined {
    this.confirmed.add(addressOf(entry));
    const granted = request.kind === "tool" ? frame.grants.find(request.name) : undefined;
    if (granted?.callable.kind === "agent") {
      const named = { name: granted.name, agent: granted.callable };
      return this.rerun(entry, request, (asked) => services.agent(gate, asked, frame, named));
    }
    if (request.kind === "llm-query") return this.rerun(entry, request, (asked) => services.other(gate, asked, frame));
    if (request.kind !== "agent") return undefined;
    const serve = (asked: CallRequest): Promise<Served> => services.agent(gate, asked, frame);
    return "retry" in (request.args as DataMap)
      ? this.rerunAttempts(entry, request, serve)
      : this.rerun(entry, request, serve);
  }

  differs(entry: CallEntry, asked: CallRequest | undefined, verdict: Verdict | undefined): void {
    // A branch's call may have been in flight when another branch failed the turn.
    if (verdict && "error" in verdict && entry.id.includes(".")) return;
    const line = asked?.line ?? (verdict && "error" in verdict ? verdict.error.line : undefined) ?? entry.line;
    const message = asked ? "The program made another call." : "The program did not make a recorded call.";
    throw this.stop(entry.turn, line, message, callText(entry), asked ? callText(asked) : verdictText(verdict));
  }

  unrecorded(address: string, asked?: CallRequest): never {
    const ending = lineage(address)
      .flatMap((above) => this.cutShort.get(above) ?? [])
      .at(-1);
    if (ending) throw new Stop(ending);
    if (asked)
      throw this.stop(address, asked.line, "The program made a call that is not recorded.", "no call", callText(asked));
    const before = address.replace(/\d+$/, (number) => String(Math.max(1, Number(number) - 1)));
    throw this.stop(before, undefined, `The agent did not end here, and needs a turn ${address} that is not recorded.`);
  }

  /** Checks how the whole pass ended. */
  finish(ending: LoopEnding): void {
    if (this.divergence) return;
    const asReply = (one: LoopEnding | Recording["ending"]): Reply =>
      "error" in one && one.error ? { error: one.error } : { value: "value" in one ? (one.value ?? null) : one.status };
    const [recorded, now] = [asReply(this.recording.ending), asReply(ending)];
    const last = this.lastPlayed("");
    const line = "error" in ending && ending.error && "line" in ending.error ? ending.error.line : undefined;
    if (!endsAlike(recorded, now))
      this.stop(last.address, line, "The mission ended otherwise.", replyText(recorded), replyText(now));
    else if (last.isEarly) this.stop(last.address, line, "The mission ended before its last recorded turn.");
  }

  /** The first turn with a call that the pass never came to: it met a resource limit, or failed with calls in flight. */
  get unconfirmed(): string | undefined {
    const isConfirmed = ({ address, calls }: RecordedTurn): boolean =>
      calls.every(({ id }) => this.confirmed.has(addressOf({ turn: address, id })));
    return this.recording.turns.find((turn) => !isConfirmed(turn))?.address;
  }

  private async rerun(
    entry: CallEntry,
    request: CallRequest,
    serve: (asked: CallRequest) => Promise<Served>,
  ): Promise<void> {
    const address = addressOf({ turn: entry.turn, id: request.id });
    const isOutcome = request.kind === "agent" && (request.args as DataMap).outcome === true;
    const outcome = isOutcome ? outcomeIn(entry.reply) : {};
    const error = "error" in entry.reply ? entry.reply.error : (outcome.error as { reason: string } | undefined);
    if (isResourceLimit(error?.reason)) return;
    if (outcome.status === "provider-failure") this.cutShort.set(address, outcome as unknown as Ending);
    const { reply } = await serve(request);
    if (!endsAlike(entry.reply, reply, isOutcome)) {
      const message = `The agent that it called, in turn ${this.lastPlayed(`${address}/`).address}, gave another answer.`;
      throw this.stop(entry.turn, request.line, message, replyText(entry.reply), replyText(reply));
    }
    const last = this.lastPlayed(`${address}/`);
    if (last.isEarly) throw this.stop(last.address, undefined, "The agent ended before its last recorded turn.");
  }

  /** Each attempt that had a turn is run on its own, so that a replay does not sit out the waits between them. */
  private async rerunAttempts(entry: CallEntry, request: CallRequest, serve: (asked: CallRequest) => Promise<Served>) {
    const { retry: _policy, ...args } = request.args as DataMap;
    const prefix = `${addressOf(entry)}~`;
    const ids = [...this.turns.keys()].flatMap((address) =>
      address.startsWith(prefix) ? `${request.id}~${Number.parseInt(address.slice(prefix.length), 10)}` : [],
    );
    const attempts = [...new Set(ids)];
    for (const id of attempts) {
      const reply = id === attempts.at(-1) ? entry.reply : { value: FAILED_OVER as Data };
      await this.rerun({ ...entry, reply }, { ...request, id, args: { ...args, outcome: true } }, serve);
    }
  }

  /** A turn must fail again if it failed, for the same reason, and show its model what it showed. */
  private judged(entry: Entry): void {
    const turn = entry.type === "verdict" ? this.turns.get(entry.address) : undefined;
    if (entry.type !== "verdict" || !turn) return;
    const shown = shownIn(entry);
    this.shown.set(turn.address, shown);
    if (entry.error?.reason === turn.failed) {
      if (!turn.shown || showsTheSame(turn.shown, shown)) return;
      const message = "The turn showed its model something else.";
      throw this.stop(turn.address, undefined, message, turn.shown.join(" "), (shown ?? []).join(" "));
    }
    const recorded = turn.failed ? `failed (${turn.failed})` : "did not fail";
    const now = entry.error ? errorText(entry.error) : "did not fail";
    throw this.stop(turn.address, entry.error?.line, "The turn ended otherwise.", recorded, now);
  }

  /** A loop goes past a turn only by giving it a verdict. */
  private lastPlayed(loop: string): { address: string; isEarly: boolean } {
    let number = 1;
    while (this.journal.at(loop + number)?.verdict && this.turns.has(loop + (number + 1))) number++;
    return { address: loop + number, isEarly: this.turns.has(loop + (number + 1)) };
  }

  private stop(turn: string, line: number | undefined, message: string, before?: string, after?: string): Stop {
    const [recorded, now] = before === undefined ? [] : sideBySide(before, after ?? "");
    const source = line ? this.turns.get(turn)?.program?.[line - 1] : undefined;
    this.divergence ??= {
      mission: this.recording.mission,
      turn,
      line: line || undefined,
      source,
      message,
      recorded,
      now,
    };
    return new Stop(runtimeFailure("replay-diverged", message));
  }
}
