import { addressOf, type CallEntry, type Entry } from "../../ledger/entries.ts";

export interface Bar {
  start: number;
  ms: number;
}

/** Longer than this with no call under way, the mission was waiting in a queue or for a person. */
const LONGEST_GAP_MS = 1000;

/** The branch that made a call, and then each that it was forked from. */
function branchesOf({ turn, id }: CallEntry): string[] {
  const steps = id.split(".");
  return steps.map((_, up) => `${turn}/${steps.slice(0, -1 - up).join(".")}`);
}

/** Says when each entry of a journal, taken in order, was under way. */
export class Stopwatch {
  private readonly answeredAt = new Map<string, number>();
  /** When each branch's own latest call ended, and the latest of it and its forks. */
  private readonly ownEnds = new Map<string, number>();
  private readonly allEnds = new Map<string, number>();
  private runBegan: number | undefined;

  barOf(entry: Entry): Bar | undefined {
    if (entry.type === "rewind" || entry.type === "attempt") this.restart();
    if (entry.type === "turn") return entry.reply && { start: entry.at - entry.reply.ms, ms: entry.reply.ms };
    return entry.type === "call" ? { start: this.startOf(entry), ms: entry.ms } : undefined;
  }

  private restart(): void {
    this.ownEnds.clear();
    this.allEnds.clear();
    this.runBegan = undefined;
  }

  /**
   * A call that is asked for again, as an approved write is, keeps the time of its first answer, since the clock
   * replays. It is taken to have started as soon as the calls that it had to wait for had ended.
   */
  private startOf(call: CallEntry): number {
    const { at, ms } = call;
    const branches = branchesOf(call);
    this.runBegan ??= at;
    const waitedFor = [this.allEnds.get(branches[0]), ...branches.map((branch) => this.ownEnds.get(branch))];
    const isAskedAgain = this.answeredAt.get(addressOf(call)) === at;
    const start = isAskedAgain ? Math.max(this.runBegan, ...waitedFor.map((end) => end ?? 0)) : at - ms;
    this.answeredAt.set(addressOf(call), at);
    this.ownEnds.set(branches[0], start + ms);
    for (const branch of branches) this.allEnds.set(branch, Math.max(start + ms, this.allEnds.get(branch) ?? 0));
    return start;
  }
}

/** Moves one run's bars from the clock to working time, starting at `from`. Gives where they end. */
export function layOut(bars: Bar[], from: number): number {
  const inOrder = bars.toSorted((a, b) => a.start - b.start);
  let [shift, end] = [(inOrder[0]?.start ?? 0) - from, from];
  for (const bar of inOrder) {
    if (bar.start - shift - end > LONGEST_GAP_MS) shift = bar.start - end;
    bar.start -= shift;
    end = Math.max(end, bar.start + bar.ms);
  }
  return end;
}
