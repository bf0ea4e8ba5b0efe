import { canonicalSpelling } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import { withoutKey } from "../../tools/arguments.ts";
import type { Database, Loaded } from "../database.ts";
import type { Journal } from "../journal.ts";
import { isFree, isUnsettled, type Row, rows, scopeLog } from "./rows.ts";
import { ScopeMissions } from "./scope-missions.ts";

/** What a tool is called now, which is what its rows are known by. */
type CurrentName = (tool: string) => string;

/** Most sessions and chats never come back. One that does after it was dropped reads its rows again. */
const MOST_SCOPES_KEPT = 200;

/** By scope, least recently used first. One that a running mission has borrowed is not here. */
const kept = new WeakMap<Database, Map<string, KnownRows>>();

/** The rows of one mission, or of all the missions of a session or a chat, as this host last saw them. */
export class KnownRows {
  readonly scope: string;
  readonly missions: ScopeMissions;
  /** The tools whose writes may have been made. */
  readonly tools = new Set<string>();
  private readonly currentName: CurrentName;
  private readonly byId = new Map<string, { row: Loaded<Row>; number: number }>();
  private readonly byArguments = new Map<string, Set<string>>();
  private readonly byHolder = new Map<string, Set<string>>();
  private readonly unsettledIds = new Set<string>();
  /** What a tool's schema first made of each input. */
  private readonly firstParsed = new Map<string, Data>();
  /** By `number`, with a gap for a row that has left the scope. Copying this is far quicker than walking `byId`. */
  private readonly ordered: (Row | undefined)[] = [];
  /** How much of the scope's change log has been read. */
  private position: number | undefined;

  constructor(scope: string, currentName: CurrentName = (tool) => tool) {
    this.currentName = currentName;
    this.scope = scope;
    this.missions = new ScopeMissions(scope);
  }

  /** A session's rows from its last mission, for this one alone to use until it gives them back. */
  static borrow(database: Database, scope: string, currentName: CurrentName): KnownRows {
    const known = kept.get(database)?.get(scope) ?? new KnownRows(scope, currentName);
    kept.get(database)?.delete(scope);
    return known;
  }

  giveBack(database: Database): void {
    const scopes = kept.get(database) ?? new Map<string, KnownRows>();
    kept.set(database, scopes.set(this.scope, this));
    if (scopes.size > MOST_SCOPES_KEPT) scopes.delete(scopes.keys().next().value as string);
  }

  get(id: string): Loaded<Row> | undefined {
    return this.byId.get(id)?.row;
  }

  /** In the order claimed. */
  get all(): Row[] {
    return this.byId.size === this.ordered.length
      ? (this.ordered.slice() as Row[])
      : this.ordered.filter((row) => row !== undefined);
  }

  get unsettled(): Loaded<Row>[] {
    return this.inOrder(this.unsettledIds);
  }

  heldBy(mission: string): Row[] {
    return this.inOrder(this.byHolder.get(mission)).map(({ value }) => value);
  }

  withArguments(argsDigest: string): Row[] {
    const found = this.inOrder(this.byArguments.get(argsDigest)).map(({ value }) => value);
    return found.filter((row) => row.argsDigest === argsDigest);
  }

  note(row: Loaded<Row>): Loaded<Row> {
    const { id, argsDigest, holder, scope, args, given } = row.value;
    const tool = this.currentName(row.value.tool);
    const before = this.byId.get(id);
    if (before) this.byHolder.get(before.row.value.holder.mission)?.delete(id);
    this.unsettledIds.delete(id);
    if (scope !== this.scope) {
      if (before) this.ordered[before.number] = undefined;
      this.byId.delete(id);
      return row;
    }
    const number = before?.number ?? this.ordered.length;
    const named = tool === row.value.tool ? row : { ...row, value: { ...row.value, tool } };
    if (!isFree(row.value)) this.tools.add(tool);
    this.byId.set(id, { row: named, number });
    this.ordered[number] = named.value;
    if (!this.byArguments.get(argsDigest)?.add(id)) this.byArguments.set(argsDigest, new Set([id]));
    if (!this.byHolder.get(holder.mission)?.add(id)) {
      this.byHolder.set(holder.mission, new Set([id]));
      this.missions.meet(holder.mission);
    }
    if (isUnsettled(row.value)) this.unsettledIds.add(id);
    if (given !== undefined && !before) this.identifying({ name: tool, args, given });
    return row;
  }

  /**
   * The arguments by which a write is identified. A schema that adds the time or a random id makes something else of
   * one input each time, and would turn every retry into a new write, so the first thing that it made stands.
   */
  identifying({ name, args, given }: { name: string; args: Data; given: Data }): Data {
    const input = canonicalSpelling([name, withoutKey(given)]);
    if (!this.firstParsed.has(input)) this.firstParsed.set(input, args);
    return this.firstParsed.get(input) as Data;
  }

  /** Reads what has changed in the store, as `mission` is about to run. */
  async catchUp(database: Database, mission: string): Promise<void> {
    const log = scopeLog(this.scope);
    if (this.position === undefined) {
      const position = this.scope === mission ? undefined : await database.logLength(log);
      for await (const row of database.scan(rows, `scope/${this.scope}`)) this.note(row);
      this.position = position;
    } else {
      const changed = await database.log<string>(log, this.position);
      for (const row of await database.getMany(rows, [...new Set(changed)])) if (row) this.note(row);
      this.position += changed.length;
    }
    if (this.scope !== mission) await this.missions.catchUp(database, mission);
  }

  /** Whether nothing that still stands has this row's result, so that a retry in `mission` should be given it. */
  isOrphaned({ id, holder }: Row, mission: string, journal: Journal): boolean {
    // A rehearsal stores nothing, so only the journal knows what was replayed to it, or to a vote's winner.
    if (journal.replayStands(id)) return false;
    if (holder.mission !== mission) return this.missions.failed.has(holder.mission);
    return holder.attempt < journal.attempt.number || journal.failedAbove(holder.address);
  }

  /** The writes that were made by turns that failed, and that no later turn has been given. */
  orphans(mission: string, journal: Journal): Row[] {
    return [mission, ...this.missions.failed.keys()]
      .flatMap((holder) => this.heldBy(holder))
      .filter((row) => row.state === "done" && this.isOrphaned(row, mission, journal));
  }

  private inOrder(ids: Iterable<string> = []): Loaded<Row>[] {
    const found = [...ids].flatMap((id) => this.byId.get(id) ?? []);
    return found.sort((one, other) => one.number - other.number).map(({ row }) => row);
  }
}
