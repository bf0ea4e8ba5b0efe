import { canonical } from "../data/canonical.ts";
import type { Data, DataMap } from "../data/data.ts";
import { type Packed, unpack } from "../data/pack.ts";
import type { Answer, CallRequest, Path, ProgramError, Question, Reply, Turn, Verdict } from "../lisp/protocol.ts";
import type { Diagnostics, ProviderError } from "../models/failure.ts";
import type { Message } from "../models/model.ts";
import type { Ending, Group, Review, Stance, Usage } from "./outcome.ts";

// An address names a place in a mission, and is the same each time the mission is replayed. Turn 2 is "2"; its
// request "0.3.1" is "2/0.3.1"; if that calls an agent, the agent's first turn is "2/0.3.1/1".

/** The steps that rebuild a scope. */
type Steps = ({ turn: Turn } | { answers: readonly Answer[] })[];

/** What a chat carries from one message to the next. */
export interface ChatMemory {
  /** The first has the agent's `task` that it begins with, so that a later prompt can take its place. */
  messages: (Message & { task?: string })[];
  steps: Steps;
  /** A preview of the value that the last program returned, which the transcript does not show. */
  answer?: string | undefined;
}

/** What the user says, with what the model is told of earlier messages that stopped at a plan. */
export interface ChatMessage {
  message: string;
  /** Of those that have since ended. It stays in the transcript. */
  news?: string;
  /** Of those that still wait. It goes with this message only. */
  waiting?: string;
}

/** What a mission was asked to do. */
export type RequestBody = {
  args: DataMap | Packed;
  /** The secret fields that earlier missions of its chat or session met. */
  secrets?: DataMap[] | undefined;
} & (
  | {
      agent: string;
      /** Present when the agent is not registered under that name. */
      definition?: Data;
      chat?: ChatMemory & ChatMessage;
    }
  | {
      program: string;
      /** The steps that rebuild a session's scope. */
      history?: Steps;
      /** A calling model wrote it, so it is rehearsed. */
      byModel?: true;
    }
);

export const argsOf = ({ args }: RequestBody): DataMap =>
  args.bytes instanceof Uint8Array ? unpack(args.bytes) : (args as DataMap);

/** An agent's loop began. */
export interface LoopEntry {
  type: "loop";
  address: string;
  agent: string;
  /** The part of the system prompt that is particular to this agent. */
  briefing: string;
  task: string;
}

export interface TurnEntry {
  type: "turn";
  address: string;
  /** Identifies the loop's input and the turn's number, which together are what the model was asked. */
  asked: string;
  at: number;
  /** Identifies a child agent's input alone, so that it is the same whichever model is asked. */
  task?: string | undefined;
  /** Present when the turn takes its randomness from an earlier run of its program, and not from its attempt. */
  seed?: string | undefined;
  /** That earlier run, which failed after it had written. */
  resumes?: { mission: string; attempt: number; address: string } | undefined;
  /** Absent when the reply held none. */
  program?: string | undefined;
  /** Of the language: see `EDITION`. */
  edition?: number | undefined;
  reply?: { text: string; cutOff: boolean; model: string; revision: string; ms: number } | undefined;
  /** How long the attempt had run. Kept only under a `wallMs` limit. */
  elapsedMs?: number | undefined;
  usage?: Partial<Usage> | undefined;
}

export interface CallEntry extends CallRequest {
  type: "call";
  /** Of the turn. */
  turn: string;
  at: number;
  ms: number;
  elapsedMs?: number | undefined;
  reply: Reply;
  /** `replayed` came from the ledger and `cached` from an equal read. Absent when the gate itself answered. */
  how?: "read" | "cached" | "sent" | "replayed" | "held" | "omitted" | undefined;
  /** A write as validated. `row` is its identity in the ledger, and `approval` says that its tool asked for one. */
  write?:
    | (Review & {
        row: string;
        tool: string;
        args: Data;
        key?: string | undefined;
        approval?: boolean | undefined;
        /** The text by which a decision covered it, which had references where it has values. */
        decidedAs?: string | undefined;
      })
    | undefined;
  usage?: Partial<Usage> | undefined;
}

/** A turn ended, or, at the address of a call, a child agent failed. */
export interface VerdictEntry {
  type: "verdict";
  address: string;
  failed: boolean;
  error?: ProgramError | undefined;
  /** What the model was told. */
  feedback?: string | undefined;
  /** On the turn that answers a chat's message: what that message added. */
  kept?: ChatMemory | undefined;
}

/** A decided write that was omitted or edited, or that refers to another or is referred to. */
export interface Term {
  /** Among the decision's writes. */
  index: number;
  tool: string;
  /** As the program gave them. */
  asked: Data;
  references?: Path[] | undefined;
  /** As they were reviewed. */
  args: Data;
  omittedBy?: string | undefined;
  /** With `wasCautioned`, its reviewer was shown a caution, and it is not held again for where its values came from. */
  edit?: { by: string; changes: DataMap; wasCautioned: boolean } | undefined;
}

/** A turn failed in the middle of a saga, whose writes are undone next. However it would replay, it ends like this. */
export interface LostEntry {
  type: "lost";
  address: string;
  how: Verdict | Ending;
}

export interface Decision {
  plan?: string | undefined;
  by: string;
  /** `writeText` of each write that was decided. */
  writes: string[];
  /** Present when they were refused: what the program is told. */
  refusal?: string | undefined;
  terms?: Term[] | undefined;
  /** How many people approved them, where that is more than one. */
  approvers?: number | undefined;
  /** With terms that omit or edit: what the reviewers said. */
  note?: string | undefined;
}

/**
 * Takes back the entries in force from position `to`, so that the mission runs again from there. What they recorded
 * can be recalled in place of asking again, except for the reads at the `live` addresses.
 */
export interface RewindEntry {
  type: "rewind";
  to: number;
  live?: string[] | undefined;
  /** These reads and replays are made afresh too, but keep their time, since a later write may hold it. */
  repeated?: string[] | undefined;
  decision?: Decision | undefined;
}

/** What the attempts before a retry used of the budget that it shares with them. */
export interface Spent {
  usage: Usage;
  aliasCalls: [alias: string, calls: number][];
  elapsedMs?: number | undefined;
}

/** What came of one candidate. It is plain data, so that it can be cast from another process. */
export interface Ballot {
  candidate: number;
  /** The alias that it was told to use. */
  model?: string | undefined;
  /** Its entries in force past the fork, less the first `shared`, which its ballot in the round before has too. */
  entries: Entry[];
  shared?: number | undefined;
  /** The program of each of its turns. */
  programs: string[];
  /** The secret fields in its entries, by which its stance is redacted once those are dropped. */
  secrets?: DataMap[] | undefined;
  usage: Partial<Usage>;
  /** With neither a stance nor a failure, it was cancelled. */
  stance?: Stance | undefined;
  failure?: Ending | undefined;
}

/** A round of voting. One with no groups decided nothing, and is kept for what it spent. */
export interface VoteEntry {
  type: "vote";
  at: number;
  /** How many entries were in force when the candidates forked. */
  from: number;
  quorum: number;
  /** Only those that may yet be run on or picked keep their entries. */
  ballots: Ballot[];
  /** Largest first. */
  groups: Group[];
  /** How many of the mission's escalations had been used when it was held. */
  escalations: number;
  /** For a vote on what programs did with their writes' results: the candidate that the mission was following. */
  incumbent?: number | undefined;
  /**
   * `leader` is the candidate that the mission follows. `sends` is false when its writes go to a plan. A person's pick is
   * `unchecked`: its writes are released only once its reads have been repeated.
   */
  won?: { group: number; leader: number; by: string; sends: boolean; unchecked?: true } | undefined;
  /** What was spent and is in no other entry. */
  usage: Partial<Usage>;
  /** All the calls of each alias that the attempt had made by then, those of losing candidates included. */
  aliasCalls?: [alias: string, calls: number][] | undefined;
}

export type Entry =
  | { type: "job"; job: RequestBody }
  /** The loop starts, or starts again after a failure. Nothing before this is replayed. */
  | ({ type: "attempt"; number: number; seed: string; at: number } & Partial<Spent>)
  /** The hash of each prelude that the attempt runs with, by its namespace. */
  | { type: "preludes"; versions: Record<string, string> }
  /** By a digest of each read that came before a write was sent, a digest of what it gave when the mission paused. */
  | { type: "baseline"; reads: Record<string, string> }
  | LoopEntry
  | TurnEntry
  | CallEntry
  | VerdictEntry
  | LostEntry
  /** The wait at the address `call` began. Without `until`, only a signal can end it. */
  | { type: "timer"; call: string; until?: number | undefined }
  | RewindEntry
  | VoteEntry
  | {
      type: "failure";
      address: string;
      at: number;
      model: string;
      error: ProviderError;
      diagnostics?: Diagnostics | undefined;
      usage: Partial<Usage>;
    };

export const addressOf = (call: { turn: string; id: string }): string => `${call.turn}/${call.id}`;
export const questionText = ({ kind, name, args }: Question): string => `${kind} ${name} ${canonical(args)}`;

type Written = Omit<NonNullable<CallEntry["write"]>, "row">;

/** What a decision knows a write by: what the program asked for, whatever a reviewer has made of it. */
export const writeText = ({ tool, args, key, edited, references, decidedAs }: Written): string =>
  decidedAs ?? canonical([tool, edited?.from ?? args, key ?? null, ...(references ? [references] : [])]);
export const isRead = (entry: Entry): entry is CallEntry & { how: "read" | "cached" } =>
  entry.type === "call" && (entry.how === "read" || entry.how === "cached");
export const isHeld = (entry: Entry): entry is CallEntry & { how: "held" } =>
  entry.type === "call" && entry.how === "held";

export const isUndo = ({ kind, name }: Question): boolean => kind === "saga" && name === "undo";

/** A held write, or an undo or a wait that a rehearsal stopped at. A decision takes the mission on from the first. */
export const isWithheld = (entry: Entry): boolean =>
  isHeld(entry) ||
  (entry.type === "call" && "halted" in entry.reply && (entry.kind === "saga" || entry.kind === "wait"));

/** An address, and that of each turn and call above it. */
export const lineage = (address: string): string[] =>
  address.split("/").map((_, depth, steps) => steps.slice(0, depth + 1).join("/"));

export type FailureEntry = Entry & { type: "failure" };

export const isWithin = (address: string, turn: string): boolean => address === turn || address.startsWith(`${turn}/`);

export const topTurnOf = (address: string): string => address.split("/", 1)[0];

/** A write whose result did not fit its signature was still made. */
export const meansMade = (reply: Reply): boolean =>
  "value" in reply || ("error" in reply && reply.error.reason === "invalid-result");

type MadeCall = CallEntry & { write: NonNullable<CallEntry["write"]> };

export const isMade = (entry: Entry): entry is MadeCall =>
  entry.type === "call" && entry.write !== undefined && entry.how !== "omitted" && meansMade(entry.reply);
