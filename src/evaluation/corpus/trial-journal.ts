import { seedOf } from "../../engine/precedent.ts";
import type { CallEntry, Entry, TurnEntry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { openingOf } from "./project.ts";
import { attemptsOf, isResourceLimit, type RecordedTurn, type Recording } from "./recording.ts";
import type { World } from "./world.ts";

/** The same place in a loop, whichever turns led to it. */
const placeOf = (address: string): string => address.replace(/(^|\/)\d+(?=\/[^/]+\/|$)/g, "$1");

/**
 * The journal of a new run of a recorded mission. It gives each turn the clock and the seed that its program was recorded
 * with, and each answer its recorded time, so that the same program asks for the same timestamps and random ids.
 */
export class TrialJournal extends Journal {
  private readonly world: World;
  /** By its seed, each run of a program: the turn that began it, and those that resumed it. */
  private readonly runs = new Map<string, RecordedTurn[]>();
  private readonly taken = new Set<string>();

  constructor(recording: Recording, world: World) {
    super();
    this.world = world;
    for (const turn of attemptsOf(recording).flat()) {
      const seed = seedOf({ attempt: recording }, turn);
      if (!this.runs.get(seed)?.push(turn)) this.runs.set(seed, [turn]);
    }
    for (const entry of openingOf(recording)) super.record(entry);
  }

  override record(entry: Entry): void {
    // A turn that resumes a failed one has that one's clock and seed already, and so have the answers that it recalls.
    if (entry.type === "turn" && entry.seed === undefined) this.align(entry);
    else if (entry.type === "call" && entry.at === this.attempt.at)
      entry.at = this.world.times.get(entry.reply) ?? this.timeOf(entry) ?? entry.at;
    super.record(entry);
  }

  /** The recorded failures come again in turn, and so do the runs of a program that met them. */
  private align(entry: TurnEntry): void {
    const here = [...this.runs].filter(([, [turn]]) => placeOf(turn.address) === placeOf(entry.address));
    const same = here.filter(([, [turn]]) => turn.program?.join("\n") === entry.program);
    const found =
      same.find(([seed, turns]) => !this.taken.has(seed) && !isResourceLimit(turns.at(-1)?.failed)) ??
      same.at(-1) ??
      here.findLast(([, [turn]]) => turn.address === entry.address);
    if (!found) return;
    const [seed, [{ at }]] = found;
    this.taken.add(seed);
    Object.assign(entry, { at, seed });
  }

  /** Of a call that no tool answered, such as an agent's or a replayed write's. */
  private timeOf({ turn, id, name }: CallEntry): number | undefined {
    const calls = this.runs.get(this.at(turn)?.turn?.seed ?? "")?.flatMap((one) => one.calls);
    return calls?.findLast((call) => call.id === id && call.name === name)?.at;
  }
}
