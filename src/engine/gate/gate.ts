import type { FailureEntry } from "../../ledger/entries.ts";
import { addressOf, type CallEntry, topTurnOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { identify } from "../../ledger/writes/identity.ts";
import { OverQuota } from "../../ledger/writes/quotas.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import type { Writes } from "../../ledger/writes/writes.ts";
import type { CallRequest, Reply, Verdict } from "../../lisp/protocol.ts";
import type { Cancellation } from "../../supervisors/cancellation.ts";
import { Semaphore } from "../../supervisors/semaphore.ts";
import { mayFillIn } from "../../tools/added-defaults.ts";
import type { Agent } from "../../tools/agent.ts";
import { businessKeyOf, isReadCall, withoutKey } from "../../tools/arguments.ts";
import { messageOf, refusal, type ToolCall } from "../../tools/call.ts";
import { serversIn } from "../../tools/servers.ts";
import { Budget } from "../budget.ts";
import { refuseUnsent } from "../checks/unsent.ts";
import type { Frame, Run, Served, Wait } from "../frame.ts";
import { stopIfUnavailable } from "../outages.ts";
import { secretsSoFar } from "../secrets.ts";
import { tracedToolCall } from "../telemetry/conventions.ts";
import { EagerWrite, refuseEagerWrite } from "./eager-writes.ts";
import { asRecorded } from "./former-arguments.ts";
import { type AskedWrite, Holds } from "./holds.ts";
import { JournalSize } from "./journal-size.ts";
import { type Asked, HALTED, heldOrHalted } from "./partial-calls.ts";
import { read, SharedReads } from "./reads.ts";
import { RetryGuard } from "./retry-guard.ts";
import { asAsked, type Terms, termsOf } from "./terms.ts";

const undoability = ({ tool }: ToolCall) => tool.spec.undo && { undoable: true as const };

/** Holds a pass to its journal, in which nothing new may happen. Each method throws a `Stop` at a difference. */
export interface Audit {
  /** The program is about to be given this recorded answer. */
  answering(gate: Gate, entry: CallEntry, request: CallRequest, frame: Frame): Promise<void> | undefined;
  /** In place of a recorded call, the program asked for something else or came to its verdict. */
  differs(entry: CallEntry, asked: CallRequest | undefined, verdict: Verdict | undefined): void;
  /** The turn at `address` needs a call that is not recorded, or, with no request, a model's reply. */
  unrecorded(address: string, asked?: CallRequest): never;
}

/** How one pass through a mission differs from a live run. */
export interface PassMode {
  /** Every write that has not been approved is held. */
  dry?: boolean | undefined;
  /** The journal is a fork, and may be thrown away, so every write is held and nothing is stored. */
  rehearsal?: boolean | undefined;
  /** No plan will be made of what this rehearsal holds, so no `approval` is asked. */
  unreviewed?: boolean | undefined;
  /** The top loop pauses where it would ask the model for a turn that is not recorded. */
  pauseBeforeAsking?: boolean | undefined;
  /** Added to what the top loop asks the model. */
  advice?: string | undefined;
  /** Answers a read in place of its tool, or gives `live()`. */
  read?: ((call: ToolCall, live: () => Promise<Reply>) => Promise<Reply>) | undefined;
  /** Ends a wait at once. */
  skipWait?: ((wait: Wait) => Served) | undefined;
  /** A clock that stands still. */
  clock?: number | undefined;
  /** For a replay of a recording. */
  audit?: Audit | undefined;
  /** For passes that spend together. */
  budget?: Budget | undefined;
}

/** Serves the requests that are not calls of a tool. The loop supplies this, since an agent's call runs a loop. */
export interface Services {
  agent(gate: Gate, request: CallRequest, frame: Frame, named?: { name: string; agent: Agent }): Promise<Served>;
  other(gate: Gate, request: CallRequest, frame: Frame): Promise<Served>;
}

/**
 * Everything that a program asks of the world passes here. The gate checks the grant, validates the arguments and
 * charges the budget; then it performs, holds or recalls the call, and records it.
 */
export class Gate {
  readonly run: Run;
  readonly journal: Journal;
  readonly mode: PassMode;
  readonly budget: Budget;
  /** Only calls of tools and models take a slot, so agents that wait on their children cannot use them all up. */
  readonly slots: Semaphore;
  /** By address, the failures of models that programs have been given as values. Read from the journal once. */
  handledFailures: Map<string, FailureEntry> | undefined;
  private readonly services: Services;
  private readonly size: JournalSize;
  private holds: Holds | undefined;
  private terms: Terms | undefined;
  private retryGuard: RetryGuard | undefined;
  private cache: SharedReads | undefined;
  /** The latest call of each write in flight, which the next with that identity waits for. */
  private flights: Map<string, Promise<unknown>> | undefined;

  constructor(run: Run, journal: Journal, mode: PassMode, services: Services) {
    this.run = run;
    this.journal = journal;
    this.mode = mode;
    this.services = services;
    this.budget = mode.budget ?? new Budget(run.limits, journal);
    this.size = new JournalSize(run.limits.journalBytes, journal);
    this.slots = new Semaphore(run.limits.parallel);
  }

  now(): number {
    return this.mode.clock ?? Date.now();
  }

  /** Whether it may undo or wait. In a dry run only a plan can allow that. */
  get mayAct(): boolean {
    return !this.mode.rehearsal && !(this.mode.dry && this.journal.decisions.length === 0);
  }

  /** For when the world has changed by other means than a write. */
  forgetReads(): void {
    this.cache?.clear();
  }

  /** Answers a request, and journals the answer. */
  async serve(request: CallRequest, frame: Frame): Promise<CallEntry> {
    const began = performance.now();
    this.budget.countRequest();
    this.size.admitRequest(request);
    let served: Served;
    try {
      served = this.recall(request, frame) ?? (await this.answer(request, frame));
    } catch (error) {
      served = refuseUnsent(error, frame) ?? refuseEagerWrite(error, request);
    }
    this.size.admitAnswer(served);
    const { reply, how, write, usage } = served;
    const turn = frame.address;
    const recalledAt =
      this.journal.recallTime(turn, request.id) ?? frame.precedent?.time(addressOf({ turn, id: request.id }));
    const at = served.at ?? recalledAt ?? this.now();
    const ms = Math.round(performance.now() - began);
    const entry: CallEntry = {
      type: "call",
      turn,
      ...request,
      at,
      ms,
      reply,
      how,
      write,
      usage,
      ...this.budget.clocked(),
    };
    this.journal.record(entry);
    return entry;
  }

  /** By id, the writes of failed turns that this pass has not been given. */
  orphans(): ReadonlyMap<string, Row> {
    return this.guard?.retries.orphans ?? new Map();
  }

  /** Fails a top-level turn that would end on a write which may have been reversed. */
  closing(verdict: Verdict, turn: string): Verdict {
    const isNew = topTurnOf(turn) === turn && !this.journal.at(turn)?.verdict && !this.journal.holdsWithin(turn);
    const error = isNew && !("error" in verdict) ? this.guard?.beforeEnding() : undefined;
    return error ? { kind: "error", error, output: verdict.output } : verdict;
  }

  private get guard(): RetryGuard | undefined {
    const { run, journal, mode } = this;
    if (run.known) this.retryGuard ??= new RetryGuard(run, run.known, journal, mode.rehearsal === true);
    return this.retryGuard;
  }

  private recall(request: CallRequest, frame: Frame): Served | undefined {
    const address = addressOf({ turn: frame.address, id: request.id });
    const entry = this.journal.recallCall(request, address) ?? frame.precedent?.answer(request, address);
    if (entry?.how === "read" || entry?.how === "sent") this.budget.add({ toolCalls: 1 });
    return entry && { ...entry, usage: undefined };
  }

  private async answer(request: CallRequest, frame: Frame): Promise<Served> {
    const granted = request.kind === "tool" ? frame.grants.find(request.name) : undefined;
    if (request.references && granted?.callable.kind !== "tool") return { reply: HALTED };
    if (request.kind === "agent") return this.services.agent(this, request, frame);
    if (request.kind !== "tool") return this.services.other(this, request, frame);
    if (!granted && request.name === "servers") return { reply: { value: serversIn(frame.grants) } };
    if (!granted) stopIfUnavailable(frame.grants, request.name);
    if (!granted) return { reply: refusal("unknown-tool", frame.grants.refusal(request.name)) };
    const { name, callable } = granted;
    if (callable.kind === "agent") return this.services.agent(this, request, frame, { name, agent: callable });
    if (request.functions)
      return { reply: refusal("invalid-arguments", `tool/${name} takes data, not a function. Pass its result.`) };
    this.terms ??= termsOf(this.run, this.journal, frame);
    const call = await (this.terms?.validate(name, callable, request, frame) ?? asAsked(name, callable, request));
    if (!("tool" in call)) return call;
    return call.unknowns ? heldOrHalted(this.callTool(call, request, frame)) : this.callTool(call, request, frame);
  }

  private callTool(call: Asked, request: CallRequest, frame: Frame): Served | Promise<Served> {
    const { name } = call;
    let isRead: boolean;
    let businessKey: string | undefined;
    try {
      isRead = isReadCall(call);
      businessKey = isRead ? undefined : businessKeyOf(call, this.run.caller);
    } catch (error) {
      return { reply: refusal("invalid-arguments", `tool/${name} was not called: ${messageOf(error)}`) };
    }
    if (!isRead && (frame.cutShort || request.cutShortBy)) throw new EagerWrite(name);
    return isRead ? this.read(call, frame) : this.callWrite(call, businessKey, request, frame);
  }

  private async callWrite(
    validated: Asked,
    businessKey: string | undefined,
    request: CallRequest,
    frame: Frame,
  ): Promise<Served> {
    const { name, tool } = validated;
    const { caller, host, writeScope: scope } = this.run;
    if (frame.beforeWrite) await frame.beforeWrite();
    const ledger = await this.run.ledger();
    const call = mayFillIn(tool) ? await asRecorded(validated, this.journal, ledger.known) : validated;
    const { original = call } = call;
    const args = withoutKey(tool.signature.input.schema ? ledger.known.identifying(original) : original.args);
    const asked = { tool: name, args, businessKey, key: call.key };
    const within = { tenant: caller.tenant, scope };
    const own = (await host.renames?.identify(asked, within, host.grants, ledger.known)) ?? identify(asked, within);
    const identity =
      businessKey && host.renames ? await host.renames.keys.identify(own, call, caller, host.grants) : own;
    const address = addressOf({ turn: frame.address, id: request.id });
    const write: AskedWrite = { ...call, ...identity, address, agent: frame.agent, editedBy: call.marks?.edited?.by };
    return this.inTurn(write.id, () =>
      this.write(ledger, write, call.key, frame, frame.afterHeld || request.afterHeld === true),
    );
  }

  /** Runs a leaf call once it has a slot and the budget allows it. */
  private charged<T>(within: Cancellation, call: (leave: () => void) => Promise<T>): Promise<T> {
    return this.slots.run((leave) => {
      within.throwIfCancelled();
      this.size.check();
      this.budget.chargeToolCall();
      return call(leave);
    });
  }

  private traced<T extends Reply | { reply: Reply }>(
    { span }: Frame,
    call: ToolCall,
    work: () => Promise<T>,
  ): Promise<T> {
    return tracedToolCall(span, call, () => secretsSoFar(this.run, this.journal), work);
  }

  private async read(call: ToolCall, frame: Frame): Promise<Served> {
    const turn = frame.cancellation;
    const { mode, run } = this;
    // A read that others may share must outlive the turn that happened to start it.
    const within = call.tool.spec.cache || mode.read ? run.cancellation : turn;
    const live = (): Promise<Reply> => this.traced(frame, call, () => read(call, run, within));
    const perform = (): Promise<Reply> => this.charged(within, () => mode.read?.(call, live) ?? live());
    if (!call.tool.spec.cache)
      return { reply: await (within === turn ? perform() : turn.race(perform())), how: "read" };
    this.cache ??= new SharedReads();
    const { reply, shared } = this.cache.join(call, perform);
    return { reply: await turn.race(reply), how: shared ? "cached" : "read" };
  }

  /** Calls with one identity take turns, so that the second finds what the first did. */
  private inTurn(id: string, call: () => Promise<Served>): Promise<Served> {
    this.flights ??= new Map();
    const flight = this.flights.get(id)?.then(call, call) ?? call();
    const forget = (): unknown => this.flights?.get(id) === flight && this.flights.delete(id);
    this.flights.set(id, flight);
    flight.then(forget, forget);
    return flight;
  }

  private async write(
    ledger: Writes,
    write: AskedWrite,
    key: string | undefined,
    frame: Frame,
    afterHeld: boolean,
  ): Promise<Served> {
    const { journal, mode, run } = this;
    frame.cancellation.throwIfCancelled();
    const described = { row: write.id, tool: write.name, args: write.args, key, ...write.marks, ...undoability(write) };
    this.holds ??= new Holds(run, journal, mode);
    // Whether it repeats a failed turn's write depends on values that are not known yet.
    if (write.unknowns && [...this.orphans().values()].some(({ tool }) => tool === write.name))
      return { reply: HALTED };
    const replayable = ledger.replayable(write, journal);
    const reversed = replayable && this.guard?.beforeReplay(replayable, write);
    if (reversed) return { reply: reversed };
    const known = await ledger.recall(write, journal, {
      rehearsal: mode.rehearsal,
      looksInStore: this.holds.mayHold(write),
    });
    if (known?.how) journal.takeDecided(described);
    if (known) return { ...known, write: known.how && described };
    const objection = this.guard?.beforeSending(write, journal.isReviewed(described), frame.precedent) ?? {};
    if (objection.refusal) return { reply: objection.refusal };
    write.despite = objection.despite;
    write.setbacks = this.guard?.retries.setbacksBefore(write.address);
    const flagged = objection.caution ? { ...described, caution: objection.caution } : described;
    if (frame.precedent) this.holds.heed(frame.precedent.decisions);
    const unsent = await this.holds.decide(write, flagged, afterHeld, () => this.budget.chargeToolCall());
    if (unsent) return unsent;
    const answered = await this.charged(frame.cancellation, (leave) => {
      this.cache?.clear();
      const perform = () => ledger.perform(write, journal, frame.cancellation, leave);
      return this.traced(frame, write, perform).finally(() => this.cache?.clear());
    }).catch((error) => (error instanceof OverQuota ? error : Promise.reject(error)));
    if (answered instanceof OverQuota) return this.holds.overQuota(write, described, answered);
    this.holds.settled(write, answered);
    return { reply: answered.reply, how: answered.how, write: described };
  }
}
