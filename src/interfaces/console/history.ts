import { addressOf, type CallEntry, type Entry, type VerdictEntry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import type { Row } from "../../ledger/writes/rows.ts";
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
  /** On the call that made a write: what the ledger says of it now. */
  row?: Row | undefined;
  /** A later turn of its loop went on from here. */
  wasFollowed?: boolean | undefined;
  /** The failure with which it ended its mission. */
  ended?: { message: string; line?: number | undefined } | undefined;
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

function callFor({ id, tool, args, key, holder, result, sentAt = 0 }: Row): CallEntry {
  const [turn, call] = [parentOf(holder.address), holder.address.split("/").at(-1) as string];
  const reply = result === undefined ? { halted: true as const } : { value: result };
  const write = { row: id, tool, args, key };
  return {
    type: "call",
    kind: "tool",
    name: tool,
    turn,
    id: call,
    args,
    line: 0,
    column: 0,
    at: sentAt,
    ms: 0,
    reply,
    write,
  };
}

/**
 * A call is journalled once it is answered, so a write in flight or in doubt is only in the ledger. Each is put at the
 * end of its attempt. Also gives the call that stands for each row: its latest sending.
 */
function withWrites(journal: Entry[], rows: Row[]): { entries: Entry[]; rowAt: Map<Entry, Row> } {
  const calls = new Map<string, Entry>();
  for (const entry of journal)
    if (
      entry.type === "call" &&
      entry.write &&
      (entry.how === "sent" || (entry.how === "replayed" && !calls.has(entry.write.row)))
    )
      calls.set(entry.write.row, entry);
  const rowAt = new Map(rows.map((row) => [calls.get(row.id) ?? callFor(row), row]));
  const unanswered = [...rowAt].filter(([, { id }]) => !calls.has(id));
  const of = (isWanted: (attempt: number) => boolean): Entry[] =>
    unanswered.filter(([, { holder }]) => isWanted(holder.attempt)).map(([call]) => call);
  const latest = journal.findLast((entry) => entry.type === "attempt")?.number ?? 0;
  const entries = journal.flatMap((entry) =>
    entry.type === "attempt" ? [...of((attempt) => attempt === entry.number - 1), entry] : entry,
  );
  return { entries: [...entries, ...of((attempt) => attempt >= latest)], rowAt };
}

/** A program that ends its mission gets no verdict, since no model is told of it. Only the outcome has its error. */
function markFailures(lines: Line[], outcome: Outcome | undefined): void {
  let later = new Set<string>();
  let ending = outcome?.status === "subject-failure" || outcome?.status === "provider-failure" ? outcome : undefined;
  for (const line of lines.toReversed()) {
    const { entry } = line;
    if (entry.type === "attempt") [later, ending] = [new Set(), undefined];
    if (entry.type === "call") line.wasFollowed = later.has(parentOf(entry.turn));
    if (line.isAgent || (entry.type !== "turn" && entry.type !== "failure")) continue;
    line.wasFollowed = later.has(parentOf(entry.address));
    if (entry.type === "turn") later.add(parentOf(entry.address));
    const isLast =
      ending?.status === "provider-failure" ? entry.type === "failure" : entry.type === "turn" && line.depth === 0;
    if (ending && isLast) [line.ended, ending] = [ending.error, undefined];
  }
}

/** Everything in a journal and the mission's `rows`, with each call under its turn and each child agent's turns under its call. */
export function historyOf(journal: Entry[], rows: Row[] = [], outcome?: Outcome): { lines: Line[]; workingMs: number } {
  const { entries, rowAt } = withWrites(journal, rows);
  const superseded = takenBack(journal);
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
    const isInherited = entry.type === "turn" && entry.reply !== undefined && !entry.usage;
    const recalled = isInherited || (name !== undefined && answered.has(name));
    const isUnanswered = entry.type === "call" && rowAt.has(entry) && !entry.how;
    if (superseded.has(entry)) answered.add(name);
    const bar = recalled || isUnanswered ? undefined : stopwatch.barOf(entry);
    runs[0].add({
      position,
      entry,
      isAgent: false,
      depth: 0,
      recalled,
      superseded: superseded.has(entry),
      row: rowAt.get(entry),
      bar,
      children: [],
    });
  }
  const inOrder = runs.reverse().map((run) => run.lines());
  markFailures(inOrder.flat(), outcome);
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
