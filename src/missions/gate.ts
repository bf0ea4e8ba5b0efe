import type { Agent } from "../callables/agent.ts";
import { serversIn } from "../callables/servers.ts";
import type { Tool } from "../callables/tool.ts";
import type { Concealer } from "../data/conceal.ts";
import { identify } from "../ledger/identity.ts";
import { addressOf, type CallEntry, type Journal } from "../ledger/journal.ts";
import type { Reply, Request } from "../lisp/protocol.ts";
import { tracedToolCall } from "../telemetry/conventions.ts";
import { businessKeyOf, validate, withoutKey } from "./arguments.ts";
import { Budget } from "./budget.ts";
import type { Cancellation } from "./cancellation.ts";
import type { Frame, Run, Served } from "./frame.ts";
import { Holds } from "./holds.ts";
import { argumentsFor, messageOf, refusal, type ToolCall } from "./invoke.ts";
import { read, SharedReads } from "./reads.ts";
import { secretsSoFar } from "./secrets.ts";
import { Slots } from "./slots.ts";
import type { Audit } from "./turn.ts";
import type { Write, Writes } from "./writes.ts";

/** How one pass through a mission differs from a live run. */
export interface Policy {
  /** Every write that has not been approved is held. */
  dry?: boolean | undefined;
  /** The journal is a fork, and may be thrown away, so every write is held and nothing is stored. */
  rehearsal?: boolean | undefined;
  /** The top loop pauses where it would ask the model for a turn that is not recorded. */
  pauseBeforeAsking?: boolean | undefined;
  /** Added to what the top loop asks the model. */
  advice?: string | undefined;
  /** Answers a read in place of its tool, or gives `live()`. */
  read?: ((call: ToolCall, live: () => Promise<Reply>) => Promise<Reply>) | undefined;
  /** A clock that stands still. */
  clock?: number | undefined;
  /** For a replay of a recording. */
  audit?: Audit | undefined;
  /** For passes that spend together. */
  budget?: Budget | undefined;
}

/** Serves the requests that are not calls of a tool. The loop supplies this, since an agent's call runs a loop. */
export interface Services {
  agent(gate: Gate, request: Request, frame: Frame, named?: { name: string; agent: Agent }): Promise<Served>;
  other(gate: Gate, request: Request, frame: Frame): Promise<Served>;
}

/**
 * Everything that a program asks of the world passes here. The gate checks the grant, validates the arguments and
 * charges the budget; then it performs, holds or recalls the call, and records it.
 */
export class Gate {
  readonly run: Run;
  readonly journal: Journal;
  readonly policy: Policy;
  readonly budget: Budget;
  /** Only calls of tools and models take a slot, so agents that wait on their children cannot use them all up. */
  readonly slots: Slots;
  private readonly services: Services;
  private holds: Holds | undefined;
  private cache: SharedReads | undefined;
  /** The latest call of each write in flight, which the next with that identity waits for. */
  private flights: Map<string, Promise<unknown>> | undefined;

  constructor(run: Run, journal: Journal, policy: Policy, services: Services) {
    this.run = run;
    this.journal = journal;
    this.policy = policy;
    this.services = services;
    this.budget = policy.budget ?? new Budget(run.limits, journal);
    this.slots = new Slots(run.limits.parallel);
  }

  now(): number {
    return this.policy.clock ?? Date.now();
  }

  /** `deliver` is called as the entry is journalled, so that programs are answered in the journal's order. */
  async serve(request: Request, frame: Frame, deliver: (entry: CallEntry) => void): Promise<void> {
    const began = performance.now();
    this.budget.countRequest();
    const {
      reply,
      how,
      write,
      usage,
      at = this.journal.recallTime(frame.address, request.id) ?? this.now(),
    } = this.recall(request, frame) ?? (await this.answer(request, frame));
    const ms = Math.round(performance.now() - began);
    const entry: CallEntry = { type: "call", turn: frame.address, ...request, at, ms, reply, how, write, usage };
    this.journal.record(Object.assign(entry, this.budget.clocked()));
    deliver(entry);
  }

  private recall(request: Request, frame: Frame): Served | undefined {
    const entry = this.journal.recallCall(request, addressOf({ turn: frame.address, id: request.id }));
    if (entry?.how === "read" || entry?.how === "sent") this.budget.add({ toolCalls: 1 });
    return entry && { ...entry, usage: undefined };
  }

  private answer(request: Request, frame: Frame): Served | Promise<Served> {
    if (request.kind === "agent") return this.services.agent(this, request, frame);
    if (request.kind !== "tool") return this.services.other(this, request, frame);
    const granted = frame.grants.find(request.name);
    if (!granted && request.name === "servers") return { reply: { value: serversIn(frame.grants) } };
    if (!granted) return { reply: refusal("unknown-tool", frame.grants.refusal(request.name)) };
    const { name, callable } = granted;
    if (callable.kind === "agent") return this.services.agent(this, request, frame, { name, agent: callable });
    if (request.functions)
      return { reply: refusal("invalid-arguments", `tool/${name} takes data, not a function. Pass its result.`) };
    return this.callTool(name, callable, request, frame);
  }

  private async callTool(name: string, tool: Tool, request: Request, frame: Frame): Promise<Served> {
    const call = await validate(name, tool, request.args);
    if (!("tool" in call)) return { reply: call };
    let isRead: boolean;
    let businessKey: string | undefined;
    try {
      const { effect } = tool.spec;
      isRead = (typeof effect === "function" ? effect(argumentsFor(call)) : effect) === "read";
      businessKey = isRead ? undefined : businessKeyOf(call, this.run.caller);
    } catch (error) {
      return { reply: refusal("invalid-arguments", `tool/${name} was not called: ${messageOf(error)}`) };
    }
    if (isRead) return this.read(call, frame);
    const { caller, scope } = this.run;
    const ledger = await this.run.ledger();
    const args = withoutKey(tool.signature.input.schema ? ledger.identifying(call) : call.args);
    const identity = identify({ tool: name, args, businessKey, key: call.key }, { tenant: caller.tenant, scope });
    const write: Write = Object.assign(identity, {
      name,
      tool,
      args: call.args,
      parsed: call.parsed,
      given: call.given,
      address: addressOf({ turn: frame.address, id: request.id }),
    });
    return this.inTurn(write.id, () =>
      this.write(ledger, write, call.key, frame, frame.afterHeld || request.afterHeld === true),
    );
  }

  /** Runs a leaf call once it has a slot and the budget allows it. */
  private charged<T>(within: Cancellation, call: () => Promise<T>): Promise<T> {
    return this.slots.run(() => {
      within.throwIfCancelled();
      this.budget.chargeToolCall();
      return call();
    });
  }

  private readonly secrets = (): Concealer => secretsSoFar(this.run, this.journal);

  private async read(call: ToolCall, { cancellation: turn, span }: Frame): Promise<Served> {
    const { policy, run } = this;
    // A read that others may share must outlive the turn that happened to start it.
    const within = call.tool.spec.cache || policy.read ? run.cancellation : turn;
    const live = (): Promise<Reply> => tracedToolCall(span, call, this.secrets, () => read(call, run, within));
    const perform = (): Promise<Reply> => this.charged(within, () => policy.read?.(call, live) ?? live());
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
    write: Write,
    key: string | undefined,
    frame: Frame,
    afterHeld: boolean,
  ): Promise<Served> {
    const { journal, policy, run } = this;
    frame.cancellation.throwIfCancelled();
    const described = { row: write.id, tool: write.name, args: write.args, key };
    this.holds ??= new Holds(run, journal, policy);
    const known = await ledger.recall(write, journal, {
      rehearsal: policy.rehearsal,
      looksInStore: this.holds.mayHold(write),
    });
    if (known?.how) journal.takeDecided(described);
    if (known) return { ...known, write: known.how && described };
    const unsent = await this.holds.decide(write, described, afterHeld, () => this.budget.chargeToolCall());
    if (unsent) return unsent;
    const answered = await this.charged(frame.cancellation, () => {
      this.cache?.clear();
      const perform = () => ledger.perform(write, journal, frame.cancellation);
      return tracedToolCall(frame.span, write, this.secrets, perform).finally(() => this.cache?.clear());
    });
    this.holds.settled(write, answered);
    return { ...answered, write: described };
  }
}
