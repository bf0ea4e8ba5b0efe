import { appended } from "../data/appended.ts";
import { canonical } from "../data/canonical.ts";
import type { Data, DataMap } from "../data/data.ts";
import { type Packed, unpack } from "../data/pack.ts";
import { randomText } from "../data/random-text.ts";
import type { Answer, ProgramError, Question, Reply, Request, Turn } from "../lisp/protocol.ts";
import type { Diagnostics, ProviderError } from "../models/failure.ts";
import type { Message } from "../models/model.ts";
import type { Usage } from "./outcome.ts";
import type { VoteEntry } from "./votes.ts";

// An address names a place in a mission, and is the same each time the mission is replayed. Turn 2 is "2"; its
// request "0.3.1" is "2/0.3.1"; if that calls an agent, the agent's first turn is "2/0.3.1/1".

/** The steps that rebuild a scope. */
type Steps = ({ turn: Turn } | { answers: readonly Answer[] })[];

/** What a chat carries from one message to the next. */
export interface ChatMemory {
  messages: Message[];
  steps: Steps;
  /** A preview of the value that the last program returned, which the transcript does not show. */
  answer?: string | undefined;
}

/** What a mission was asked to do. */
export type Job = { args: DataMap | Packed } & (
  | {
      agent: string /** Present when the agent is not registered under that name. */;
      definition?: Data;
      chat?: ChatMemory & { message: string };
    }
  | {
      program: string /** The steps that rebuild a session's scope. */;
      history?: Steps;
    }
);

export const argsOf = ({ args }: Job): DataMap =>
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
  /** Absent when the reply held none. */
  program?: string | undefined;
  reply?: { text: string; cutOff: boolean; model: string; revision: string; ms: number } | undefined;
  /** How long the attempt had run. Kept only under a `wallMs` limit. */
  elapsedMs?: number | undefined;
  usage?: Partial<Usage> | undefined;
}

export interface CallEntry extends Request {
  type: "call";
  /** Of the turn. */
  turn: string;
  at: number;
  ms: number;
  elapsedMs?: number | undefined;
  reply: Reply;
  /** `replayed` came from the ledger and `cached` from an equal read. Absent when the gate itself answered. */
  how?: "read" | "cached" | "sent" | "replayed" | "held" | undefined;
  /** A write as validated. `row` is its identity in the ledger, and `approval` says that its tool asked for one. */
  write?:
    | { row: string; tool: string; args: Data; key?: string | undefined; approval?: boolean | undefined }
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

export interface Decision {
  plan?: string | undefined;
  by: string;
  /** `writeText` of each write that was decided. */
  writes: string[];
  /** Present when they were refused: what the program is told. */
  refusal?: string | undefined;
}

/**
 * Takes back the entries in force from position `to`, so that the mission runs again from there. What they recorded
 * can be recalled in place of asking again, except for the reads at the `live` addresses.
 */
export interface RewindEntry {
  type: "rewind";
  to: number;
  live?: string[] | undefined;
  decision?: Decision | undefined;
}

/** What the attempts before a retry used of the budget that it shares with them. */
export interface Spent {
  usage: Usage;
  aliasCalls: [alias: string, calls: number][];
  elapsedMs?: number | undefined;
}

export type Entry =
  | { type: "job"; job: Job }
  /** The loop starts, or starts again after a failure. Nothing before this is replayed. */
  | ({ type: "attempt"; number: number; seed: string; at: number } & Partial<Spent>)
  /** The hash of each prelude that the attempt runs with, by its namespace. */
  | { type: "preludes"; versions: Record<string, string> }
  | LoopEntry
  | TurnEntry
  | CallEntry
  | VerdictEntry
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

/** What all of an attempt's randomness derives from. */
export const newSeed = (): string => randomText(16);

export const addressOf = (call: { turn: string; id: string }): string => `${call.turn}/${call.id}`;
const questionText = ({ kind, name, args }: Question): string => `${kind} ${name} ${canonical(args)}`;
export const writeText = (write: { tool: string; args: Data; key?: string | undefined }): string =>
  canonical([write.tool, write.args, write.key ?? null]);
export const isRead = (entry: Entry): entry is CallEntry & { how: "read" | "cached" } =>
  entry.type === "call" && (entry.how === "read" || entry.how === "cached");
export const isHeld = (entry: Entry): entry is CallEntry & { how: "held" } =>
  entry.type === "call" && entry.how === "held";

/** An address, and that of each turn and call above it. */
export const lineage = (address: string): string[] =>
  address.split("/").map((_, depth, steps) => steps.slice(0, depth + 1).join("/"));

type Recallable = TurnEntry | CallEntry;

/** A child agent's loop runs again from its own recalled turns, and the gate's refusals are worked out afresh. */
function isRecallable(entry: Entry): entry is Recallable {
  if (entry.type !== "call") return entry.type === "turn";
  if ("halted" in entry.reply) return false;
  return entry.kind === "tool" ? entry.how !== undefined && entry.how !== "held" : entry.kind !== "agent";
}

/** What a rewind took back, by what was asked. */
class Memory {
  private readonly byQuestion = new Map<string, Map<string, Recallable>>();

  private readonly live: ReadonlySet<string>;
  /** When each call was answered, whether or not its answer can be recalled. */
  readonly times = new Map<string, number>();

  constructor(takenBack: readonly Entry[], live: readonly string[]) {
    this.live = new Set(live);
    for (const entry of takenBack) {
      if (entry.type === "call" && this.live.has(addressOf(entry))) continue;
      if (entry.type === "call") this.times.set(addressOf(entry), entry.at);
      if (!isRecallable(entry)) continue;
      const [question, address] =
        entry.type === "turn" ? [entry.asked, entry.address] : [questionText(entry), addressOf(entry)];
      if (!this.byQuestion.get(question)?.set(address, entry))
        this.byQuestion.set(question, new Map([[address, entry]]));
    }
  }

  /** Each is recalled once: at its own address if it is asked there, else by whichever asks the same. */
  take(question: string, address: string): Recallable | undefined {
    const candidates = this.live.has(address) ? undefined : this.byQuestion.get(question);
    const from = candidates?.has(address) ? address : candidates?.keys().next().value;
    if (!candidates || from === undefined) return undefined;
    const entry = candidates.get(from);
    candidates.delete(from);
    return entry;
  }
}

interface Place {
  loop?: LoopEntry;
  turn?: TurnEntry;
  verdict?: VerdictEntry;
  calls: CallEntry[];
}

/** The one record of a mission. Resume, plans, votes, the console and the corpus all read it. */
export class Journal {
  /** Everything, in the order written. It only grows, and a short one is replaced when it does. */
  entries: Entry[] = [];
  /** The entries of the latest attempt that no rewind has taken back. */
  inForce: Entry[] = [];
  attempt: { number: number; seed: string; at: number } & Partial<Spent> = { number: 0, seed: "", at: 0 };
  /** The latest decision on held writes, and how many of each write it still covers. */
  decided: { decision: Decision; left: Map<string, number> } | undefined;
  /** The rounds of the latest attempt. They are not among the entries in force, so no rewind takes one back. */
  votes: VoteEntry[] = [];
  onRecord: ((entry: Entry) => void) | undefined;
  /** The first `placed` entries in force, by address. It is brought up to date when it is asked. */
  private byAddress: Map<string, Place> | undefined;
  private placed = 0;
  private memory: Memory | undefined;
  /** A decision takes back part of one turn, and nothing left over from it may answer a later turn. */
  private forgetsAfterTurn = false;
  /** Every address at or above a held write. */
  private holding: Set<string> | undefined;
  /** By row, the address of the latest call that was given its recorded result. */
  private replays: Map<string, string> | undefined;

  constructor(entries: readonly Entry[] = []) {
    for (const entry of entries) {
      // Whatever the run that wrote these had recalled, or sent under a decision, is used up.
      if (entry.type === "turn") this.recallTurn(entry.asked, entry.address);
      if (entry.type === "call" && !this.recallCall(entry, addressOf(entry)) && entry.write && entry.how !== "held") {
        this.takeDecided(entry.write);
      }
      this.record(entry);
    }
  }

  get job(): Job {
    return (this.entries.findLast((entry) => entry.type === "job") as Entry & { type: "job" }).job;
  }

  record(entry: Entry): void {
    this.entries = appended(this.entries, entry);
    if (entry.type === "rewind") this.rewind(entry);
    else if (entry.type === "vote") this.votes.push(entry);
    else if (entry.type === "attempt") {
      [this.attempt, this.decided, this.memory, this.votes] = [entry, undefined, undefined, []];
      this.reindex([]);
    } else if (entry.type !== "job") this.index(entry);
    if (this.forgetsAfterTurn && entry.type === "verdict" && !entry.address.includes("/")) this.memory = undefined;
    this.onRecord?.(entry);
  }

  /** What has been recorded at the address of a loop, a turn or a child agent's call. */
  at(address: string): Readonly<Place> | undefined {
    while (this.placed < this.inForce.length) this.place(this.inForce[this.placed++]);
    return this.byAddress?.get(address);
  }

  /** Whether the turn or agent that made the call at `address` has failed, or any above it. */
  failedAbove(address: string): boolean {
    return lineage(address).some((above) => this.at(above)?.verdict?.failed);
  }

  /** Known before its entry is recorded, since an equal call may be waiting right behind it. */
  noteReplay(row: string, address: string): void {
    this.replays ??= new Map();
    this.replays.set(row, address);
  }

  /** Whether a row's result was replayed to a call that has not failed since. */
  replayStands(row: string): boolean {
    const address = this.replays?.get(row);
    return address !== undefined && !this.failedAbove(address);
  }

  /** Whether a turn has held a write, in its own program or in an agent that it called. */
  holdsWithin(turn: string): boolean {
    return this.holding?.has(turn) ?? false;
  }

  recallTurn(asked: string, address: string): TurnEntry | undefined {
    return this.memory?.take(asked, address) as TurnEntry | undefined;
  }

  recallCall(question: Question, address: string): CallEntry | undefined {
    return this.memory?.take(questionText(question), address) as CallEntry | undefined;
  }

  /** The clock replays, so that a write which holds a timestamp is the same write when it is asked for again. */
  recallTime(turn: string, id: string): number | undefined {
    return this.memory?.times.get(addressOf({ turn, id }));
  }

  /** The decision that covers this write, which then covers one fewer. */
  takeDecided(write: Parameters<typeof writeText>[0]): Decision | undefined {
    if (!this.decided) return undefined;
    const text = writeText(write);
    const left = this.decided.left.get(text) ?? 0;
    if (left === 0) return undefined;
    this.decided.left.set(text, left - 1);
    return this.decided.decision;
  }

  private index(entry: Entry): void {
    this.inForce = appended(this.inForce, entry);
    if (entry.type !== "call") return;
    if (entry.how === "held" && !this.holdsWithin(entry.turn)) {
      this.holding ??= new Set();
      for (const above of lineage(entry.turn)) this.holding.add(above);
    }
    if (entry.how === "replayed" && entry.write) this.noteReplay(entry.write.row, addressOf(entry));
  }

  private place(entry: Entry): void {
    const address = entry.type === "call" ? entry.turn : "address" in entry ? entry.address : undefined;
    if (address === undefined) return;
    this.byAddress ??= new Map();
    const place = this.byAddress.get(address) ?? { calls: [] };
    this.byAddress.set(address, place);
    if (entry.type === "call") place.calls.push(entry);
    else if (entry.type === "loop") place.loop = entry;
    else if (entry.type === "turn") place.turn = entry;
    else if (entry.type === "verdict") place.verdict = entry;
  }

  private reindex(entries: Entry[]): void {
    this.inForce = [];
    this.byAddress = undefined;
    this.placed = 0;
    this.holding = undefined;
    this.replays = undefined;
    for (const entry of entries) this.index(entry);
  }

  private rewind({ to, live = [], decision }: RewindEntry): void {
    this.memory = new Memory(this.inForce.slice(to), live);
    this.forgetsAfterTurn = decision !== undefined;
    this.reindex(this.inForce.slice(0, to));
    if (!decision) return;
    const left = new Map<string, number>();
    for (const text of decision.writes) left.set(text, (left.get(text) ?? 0) + 1);
    this.decided = { decision, left };
  }
}
