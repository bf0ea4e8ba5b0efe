import { randomBytes } from "node:crypto";
import type { Question } from "../lisp/protocol.ts";
import type { VoteEntry } from "./entries.ts";
import {
  addressOf,
  type CallEntry,
  type Decision,
  type Entry,
  type LoopEntry,
  type LostEntry,
  lineage,
  questionText,
  type RequestBody,
  type RewindEntry,
  type Spent,
  type TurnEntry,
  type VerdictEntry,
  writeText,
} from "./entries.ts";

/** What all of an attempt's randomness derives from. */
export const newSeed = (): string => randomBytes(16).toString("base64url");

type Recallable = TurnEntry | CallEntry;

/** A child agent's loop runs again from its own recalled turns, and the gate's refusals are worked out afresh. */
function isRecallable(entry: Entry): entry is Recallable {
  if (entry.type !== "call") return entry.type === "turn";
  if ("halted" in entry.reply || entry.kind === "saga") return false;
  return entry.kind === "tool" ? entry.how !== undefined && entry.how !== "held" : entry.kind !== "agent";
}

/** What a rewind took back, by what was asked. */
class Memory {
  private readonly byQuestion = new Map<string, Map<string, Recallable>>();

  private readonly live: ReadonlySet<string>;
  /** When each call was answered, whether or not its answer can be recalled. */
  readonly times = new Map<string, number>();

  constructor(takenBack: readonly Entry[], { live = [], repeated = [] }: RewindEntry) {
    const retimed = new Set(live);
    this.live = new Set([...live, ...repeated]);
    for (const entry of takenBack) {
      if (entry.type === "call" && !retimed.has(addressOf(entry))) this.times.set(addressOf(entry), entry.at);
      if (entry.type === "call" && this.live.has(addressOf(entry))) continue;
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

interface Recorded {
  loop?: LoopEntry;
  turn?: TurnEntry;
  verdict?: VerdictEntry;
  lost?: LostEntry;
  calls: CallEntry[];
}

/** The one record of a mission. Resume, plans, votes, the console and the corpus all read it. */
export class Journal {
  /** Everything, in the order written. It only grows. */
  readonly entries: Entry[] = [];
  /** The entries of the latest attempt that no rewind has taken back. */
  inForce: Entry[] = [];
  attempt: { number: number; seed: string; at: number } & Partial<Spent> = { number: 0, seed: "", at: 0 };
  /** The latest decision on held writes, and how many of each write it still covers. */
  decided: { decision: Decision; left: Map<string, number> } | undefined;
  /** The rounds of the latest attempt. They are not among the entries in force, so no rewind takes one back. */
  votes: VoteEntry[] = [];
  /** On each plan that the mission has had. A restart forgets none of them. */
  readonly decisions: Decision[] = [];
  baseline: Record<string, string> | undefined;
  onRecord: ((entry: Entry) => void) | undefined;
  /** The first `placed` entries in force, by address. It is brought up to date when it is asked. */
  private byAddress: Map<string, Recorded> | undefined;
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

  get job(): RequestBody {
    return (this.entries.findLast((entry) => entry.type === "job") as Entry & { type: "job" }).job;
  }

  record(entry: Entry): void {
    this.entries.push(entry);
    if (entry.type === "rewind") this.rewind(entry);
    else if (entry.type === "baseline") this.baseline = entry.reads;
    else if (entry.type === "vote") this.votes.push(entry);
    else if (entry.type === "attempt") {
      [this.attempt, this.decided, this.memory, this.votes] = [entry, undefined, undefined, []];
      this.baseline = undefined;
      this.reindex([]);
    } else if (entry.type !== "job") this.index(entry);
    if (this.forgetsAfterTurn && entry.type === "verdict" && !entry.address.includes("/")) this.memory = undefined;
    this.onRecord?.(entry);
  }

  /** What has been recorded at the address of a loop, a turn or a child agent's call. */
  at(address: string): Readonly<Recorded> | undefined {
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

  /** Whether a plan's decision covers this write. */
  isReviewed(write: Parameters<typeof writeText>[0]): boolean {
    return this.decided?.decision.plan !== undefined && Boolean(this.decided.left.get(writeText(write)));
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
    this.inForce.push(entry);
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
    else if (entry.type === "lost") place.lost = entry;
  }

  private reindex(entries: Entry[]): void {
    this.inForce = [];
    this.byAddress = undefined;
    this.placed = 0;
    this.holding = undefined;
    this.replays = undefined;
    for (const entry of entries) this.index(entry);
  }

  private rewind(entry: RewindEntry): void {
    const { to, decision } = entry;
    this.memory = new Memory(this.inForce.slice(to), entry);
    this.forgetsAfterTurn = decision !== undefined;
    this.reindex(this.inForce.slice(0, to));
    if (!decision) return;
    if (decision.plan !== undefined) this.decisions.push(decision);
    const left = new Map<string, number>();
    for (const text of decision.writes) left.set(text, (left.get(text) ?? 0) + 1);
    this.decided = { decision, left };
  }
}
