import { addressOf, type Entry, type VerdictEntry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { type Bar, layOut, Stopwatch } from "./working-time.ts";

/** A line of a mission's history. */
export interface Line {
  position: number;
  /** A child agent that is still at work has no call yet, and stands as its first entry. */
  entry: Entry;
  isAgent: boolean;
  depth: number;
  verdict?: VerdictEntry | undefined;
  /** An earlier run gave this answer, and nothing was asked again. */
  recalled: boolean;
  superseded: boolean;
  bar?: Bar | undefined;
  children: Line[];
}

const parentOf = (address: string): string => address.slice(0, Math.max(0, address.lastIndexOf("/")));
const depthOf = (address: string): number => address.split("/").length - 1;

/** One run through a mission: what lies between two attempts or rewinds, as a tree of turns, calls and agents. */
class Run {
  private readonly roots: Line[] = [];
  private readonly byAddress = new Map<string, Line>();

  add(line: Line): void {
    const { entry } = line;
    if (entry.type === "call") {
      const address = addressOf(entry);
      const agent = this.byAddress.get(address);
      if (agent) Object.assign(agent, { entry, bar: line.bar });
      else this.place({ ...line, isAgent: entry.kind === "agent" }, address);
    } else if (entry.type === "turn") this.byAddress.set(entry.address, this.place(line, entry.address));
    else if ("address" in entry) this.place(line, entry.address);
    else this.roots.push(line);
  }

  judge(verdict: VerdictEntry): boolean {
    const line = this.byAddress.get(verdict.address);
    if (line) line.verdict = verdict;
    return line !== undefined;
  }

  /** A child agent's call is journalled after all that the child did, but is shown above it. */
  private place(line: Line, address: string): Line {
    line.depth = depthOf(address);
    const above = parentOf(address);
    if (depthOf(above) % 2 === 1 && !this.byAddress.has(above)) {
      const agent = { ...line, position: -line.position, isAgent: true, bar: undefined, children: [] };
      this.byAddress.set(above, this.place(agent, above));
    }
    (this.byAddress.get(above)?.children ?? this.roots).push(line);
    return line;
  }

  lines(): Line[] {
    const flat = (line: Line): Line[] => [line, ...line.children.flatMap(flat)];
    return this.roots.flatMap(flat);
  }
}

/** Names an answer that a rewind could hand to the next run. A held write has none. */
function answerName(entry: Entry): string | undefined {
  if (entry.type === "turn") return `${entry.asked} ${entry.at}`;
  if (entry.type !== "call" || (entry.how !== "sent" && entry.kind === "tool") || entry.kind === "agent")
    return undefined;
  return `${addressOf(entry)} ${entry.name} ${entry.at}`;
}

/** The entries that rewinds took back. */
function takenBack(entries: Entry[]): Set<Entry> {
  const found = new Set<Entry>();
  const journal = new Journal();
  for (const entry of entries) {
    if (entry.type === "rewind") for (const taken of journal.inForce.slice(entry.to)) found.add(taken);
    journal.record(entry);
  }
  return found;
}

/** Everything in a journal, with each call under its turn and each child agent's turns under its call. */
export function historyOf(entries: Entry[]): { lines: Line[]; workingMs: number } {
  const superseded = takenBack(entries);
  const answered = new Set<string | undefined>();
  const runs = [new Run()];
  const stopwatch = new Stopwatch();
  for (const [position, entry] of entries.entries()) {
    if (
      entry.type === "job" ||
      entry.type === "preludes" ||
      entry.type === "baseline" ||
      (entry.type === "attempt" && entry.number <= 1)
    )
      continue;
    if (entry.type === "attempt" || entry.type === "rewind") runs.unshift(new Run());
    if (entry.type === "verdict") {
      runs.some((run) => run.judge(entry));
      continue;
    }
    const name = answerName(entry);
    const recalled = name !== undefined && answered.has(name);
    if (superseded.has(entry)) answered.add(name);
    const bar = recalled ? undefined : stopwatch.barOf(entry);
    runs[0].add({
      position,
      entry,
      isAgent: false,
      depth: 0,
      recalled,
      superseded: superseded.has(entry),
      bar,
      children: [],
    });
  }
  const inOrder = runs.reverse().map((run) => run.lines());
  return {
    lines: inOrder.flat(),
    workingMs: inOrder.reduce(
      (from, lines) =>
        layOut(
          lines.flatMap(({ bar }) => bar ?? []),
          from,
        ),
      0,
    ),
  };
}
