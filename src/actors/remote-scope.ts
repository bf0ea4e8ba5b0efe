import type { Packed } from "../data/pack.ts";
import type { Answer, Declared, Step, Turn } from "../lisp/protocol.ts";
import type { Setting } from "../lisp/setting.ts";
import type { PreludeSet } from "../tools/preludes/prelude.ts";
import type { SandboxActor } from "./sandbox.ts";

export type Instruction = { turn: Turn } | { answers: readonly Answer[] };

/** `express` serves short steps while every regular sandbox is hogged. `quarantine` runs one suspect at a time. */
export type Role = "regular" | "express" | "quarantine";

/** One sandbox of the pool, with the scopes that live in it. */
export interface Lane {
  role: Role;
  actor: SandboxActor;
  residents: Map<number, RemoteScope>;
  /** How many residents wait for a step. */
  awaited: number;
  /** When it last answered, or was given work while idle. */
  movedAt: number;
  hog: RemoteScope | undefined;
  /** The ids of the sets of preludes that its process has been sent. */
  libraries?: Set<string> | undefined;
  measured?: (heapBytes: number) => void;
}

/** What a scope needs of the pool that places it. */
export interface Placement {
  dispatch(scope: RemoteScope): void;
  undo(scope: RemoteScope): void;
  evacuate(scope: RemoteScope): void;
}

/**
 * The host's handle on a scope in some sandbox. It remembers every step of the turns that were kept; since a program
 * is a function of those, the scope can be rebuilt in another sandbox whenever its own dies or is hogged.
 */
export class RemoteScope {
  readonly inputs: Packed;
  /** Set before its first turn, and never changed. */
  setting: Setting<PreludeSet> | undefined;
  log: Instruction[] = [];
  turn: Turn | undefined;
  awaiting: { instruction: Instruction; resolve(step: Step): void; reject(error: unknown): void } | undefined;
  /** It has hogged a sandbox before, so it waits its turn and is never moved ahead. */
  heavy = false;
  /** How many sandboxes have been killed under the step that it waits for. */
  kills = 0;
  /** Its number on the wire, which changes with each move so that a stale report is ignored. Zero until first placed. */
  wireId = 0;
  home: Lane | undefined;
  /** Its place among the steps that sandboxes have been asked for. Zero unless it waits for one. */
  queuedAs = 0;
  private turnStart = 0;
  private told: Set<Declared> | undefined;
  private readonly placement: Placement;

  constructor(inputs: Packed, placement: Placement) {
    this.inputs = inputs;
    this.placement = placement;
  }

  start(turn: Turn): Promise<Step> {
    this.turn = turn;
    this.turnStart = this.log.length;
    this.heavy = false;
    this.told = undefined;
    return this.step({ turn });
  }

  resume(answers: readonly Answer[]): Promise<Step> {
    return this.step({ answers: answers.map((answer) => this.withoutRepeat(answer)) });
  }

  /** What a tool declares can be long, and the turn needs to be told only once. */
  private withoutRepeat(answer: Answer): Answer {
    if (!answer.declared) return answer;
    const { declared, ...rest } = answer;
    this.told ??= new Set();
    return this.told.size < this.told.add(declared).size ? answer : rest;
  }

  /**
   * Another scope, as this one was after its latest step. What is done in either leaves the other as it is. Unless a
   * step is under way, the copy takes over what is in the sandbox, and this one is rebuilt if it is needed again.
   */
  copy(): RemoteScope {
    const copy = new RemoteScope(this.inputs, this.placement);
    [copy.setting, copy.log, copy.turn, copy.turnStart] = [this.setting, [...this.log], this.turn, this.turnStart];
    if (this.awaiting || !this.home) return copy;
    [copy.home, copy.wireId, copy.heavy] = [this.home, this.wireId, this.heavy];
    this.home.residents.set(this.wireId, copy);
    this.home = undefined;
    return copy;
  }

  /** Counts a step as taken, for a caller who knows what would come of it. It is run only if the scope is rebuilt. */
  skip(answers: readonly Answer[]): void {
    this.placement.evacuate(this);
    this.log.push({ answers: answers.map((answer) => this.withoutRepeat(answer)) });
  }

  /** The ids of the requests whose answers the latest turn has taken. */
  answered(): string[] {
    return this.log
      .slice(this.turnStart)
      .flatMap((step) => ("answers" in step ? step.answers.map(({ id }) => id) : []));
  }

  /** Forgets the latest turn, finished or not, with its definitions. */
  undo(): void {
    this.log.length = this.turnStart;
    if (this.awaiting) this.abandon();
    else this.placement.undo(this);
  }

  /** The same, if a turn has been started since the log had this many steps. */
  undoSince(steps: number): void {
    if (this.log.length > steps || this.awaiting) this.undo();
  }

  /** Stops waiting for the step in progress, if any, and frees the scope in its sandbox. It can still be used again. */
  abandon(reason?: unknown): void {
    const { awaiting } = this;
    this.placement.evacuate(this);
    this.awaiting = undefined;
    awaiting?.reject(reason ?? new Error("The scope was closed."));
  }

  settle(step: Step): void {
    const { awaiting } = this;
    if (!awaiting) return;
    this.awaiting = undefined;
    if (step.verdict?.kind === "error") this.log.length = this.turnStart;
    else this.log.push(awaiting.instruction);
    awaiting.resolve(step);
  }

  private step(instruction: Instruction): Promise<Step> {
    return new Promise((resolve, reject) => {
      this.awaiting = { instruction, resolve, reject };
      this.kills = 0;
      this.placement.dispatch(this);
    });
  }
}
