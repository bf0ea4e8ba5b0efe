import type { Data } from "../data/data.ts";
import type { Path, ProgramError } from "../lisp/protocol.ts";
import type { ProviderError } from "../models/failure.ts";
import type { Summary } from "../tools/review.ts";
import type { Id } from "./typed-id.ts";

export interface Usage {
  turns: number;
  toolCalls: number;
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  /** Of the input tokens, those read from a provider's cache and those stored in it. Absent if there were none. */
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  /** In the currency of the aliases' prices. */
  cost: number;
}

export const noUsage = (): Usage => ({
  turns: 0,
  toolCalls: 0,
  modelCalls: 0,
  inputTokens: 0,
  outputTokens: 0,
  cost: 0,
});

export function addUsage<Total extends Partial<Usage>>(total: Total, spent: Partial<Usage>, sign = 1): Total {
  for (const [name, amount] of Object.entries(spent) as [keyof Usage, number][])
    (total as Partial<Usage>)[name] = (total[name] ?? 0) + sign * amount;
  return total;
}

export type WriteState = "attempted" | "done" | "in-doubt" | "declined" | "not-done" | "released" | "undone";

export interface Effect {
  tool: string;
  args: Data;
  /** `held` waits in a plan. `unsent` was approved, but the program never asked for it. A reviewer left out what is `omitted`. */
  state: WriteState | "held" | "unsent" | "omitted";
  /** The reviewer who changed its arguments to these. */
  editedBy?: string;
  omittedBy?: string;
  /** Its tool reported the opposite of how its doubt was ruled, so it may have happened twice, or not at all. */
  contradicted?: true;
  /** It was to be undone, and still stands: why. */
  notUndone?: string;
  /** It is its undo that is attempted or in doubt. */
  undoing?: true;
}

/** Why a write is held for a person. No policy can approve a plan that has one. */
export interface Caution {
  reason: "possible-repeat" | "possibly-reversed" | "was-rejected" | "over-quota" | "was-amended" | "unknown-source";
  /** Its secrets are hidden already. */
  message: string;
  /** For `over-quota`: what whoever approves it lets past. */
  share?: { counter: string; amount: string } | undefined;
}

/** What a held write tells its reviewers, and asks of them. */
export interface Review {
  /** Its tool has an `undo`. */
  undoable?: true | undefined;
  caution?: Caution | undefined;
  summary?: Summary | undefined;
  /** How many different people must approve it, where that is more than one. */
  approvers?: number | undefined;
  expiresMs?: number | undefined;
  /** The child agent that asked for it. */
  agent?: string | undefined;
  /** Where `args` stand for the result of an earlier write, as `{ $pending: index, path }` or `{ $str: parts }`. */
  references?: Path[] | undefined;
  /** A reviewer changed its arguments. `from` are those that the program gave. */
  edited?: { by: string; from: Data } | undefined;
}

export interface PlannedWrite extends Review {
  tool: string;
  args: Data;
  /** The `:idempotency-key` that it carried. */
  key?: string | undefined;
  /** What it is identical to, in a plan that a calling model made in code mode. */
  repeats?: string | undefined;
  /** It is left out. With `because`, that is since it refers to that write. */
  omitted?: { by: string; because?: number | undefined } | undefined;
  /** What came of it, once its plan has been carried out. */
  state?: Effect["state"] | undefined;
  /** Only a policy is shown these: a write that was made under one of the mission's earlier plans. */
  earlier?: true | undefined;
  /** Which of the plan's programs asked for it, and where. Line 0 is a function from an earlier turn. */
  program: number;
  line: number;
  column: number;
}

/** How a plan differs from the stale one that it replaces. */
export interface PlanChanges {
  reads: { tool: string; args: Data; before: Data; after: Data }[];
  added: PlannedWrite[];
  removed: PlannedWrite[];
}

export interface PlanSummary<Value = Data> {
  id: Id<Value>;
  writes: PlannedWrite[];
  programs: string[];
  /** Reads between held writes. They did not see the earlier ones, and are repeated once those are made. */
  readsAfterWrite: { tool: string; args: Data; line: number }[];
  /** False when the mission may go on to ask for more writes once these are made. */
  complete: boolean;
  changes?: PlanChanges | undefined;
  /** The mission's plan before this one. `added` are indexes of `writes`, and `removed` were neither sent nor kept. */
  follows?:
    | { plan: string; by: string; note?: string | undefined; added: number[]; removed: PlannedWrite[] }
    | undefined;
  /** How many different people must approve it, where that is more than one. */
  approvers?: number | undefined;
  /** When it is rejected, unless it has been decided. */
  expiresAt?: number | undefined;
  /** Its writes rest on answers that have changed, and could not be worked out again. No policy can approve it. */
  caution?: string | undefined;
  /** How the program failed after holding these writes. Applying the plan makes them, and then it fails likewise. */
  error?: ProgramError | undefined;
}

/** What a candidate stands for. */
export interface Stance {
  /** Nil unless it is `complete`. `{ $pending: n }` stands for the result of `writes[n]`. */
  value: Data;
  writes: { tool: string; args: Data }[];
  /** False when it had not returned, and may go on once its writes are made. */
  complete: boolean;
}

/** Candidates that agreed with each other. */
export interface Group extends Stance {
  candidates: number[];
}

/** One round of a vote. */
export interface Tally {
  quorum: number;
  /** Largest first. */
  groups: Group[];
  /** The index of the group that won, and what made it win: `quorum`, a judge or a person. */
  winner?: number;
  by?: string;
  candidates: {
    candidate: number;
    model?: string;
    state: "voted" | "failed" | "cancelled";
    programs: string[];
    error?: { reason: string; message: string };
  }[];
}

export type Ending<Value = Data> =
  | { status: "returned"; value: Value }
  | { status: "subject-failure"; error: ProgramError }
  | { status: "provider-failure"; error: ProviderError; model: string | null; revision: string | null }
  | { status: "runtime-failure"; error: { reason: string; message: string } }
  | { status: "in-doubt"; rows: { id: string; tool: string; args: Data }[]; message: string }
  | { status: "planned"; plan: PlanSummary<Value> }
  | { status: "diverged"; groups: Group[] }
  /** For a time, a signal, or whichever comes first. `signals` has them all, if its branches wait for several. */
  | { status: "waiting"; until?: number; signal?: string; signals?: string[]; voting?: true }
  | { status: "cancelled" };

export type Status = Ending["status"];

export type Outcome<Value = Data> = Ending<Value> & {
  mission: Id<Value>;
  usage: Usage;
  effects: Effect[];
  /** What an `eval` printed. */
  output?: string;
  /** Each round of voting, oldest first. */
  votes?: Tally[];
};

/** Ends a mission, or a child agent, from any depth. No program can catch it. */
export class Stop extends Error {
  readonly ending: Ending;
  constructor(ending: Ending) {
    super(ending.status);
    this.ending = ending;
  }
}

export const subjectFailure = (reason: string, message: string): Ending & { status: "subject-failure" } => ({
  status: "subject-failure",
  error: { reason, message },
});

export const runtimeFailure = (reason: string, message: string): Ending => ({
  status: "runtime-failure",
  error: { reason, message },
});
