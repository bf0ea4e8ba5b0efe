import type { Database } from "../ledger/database.ts";
import type { Entry } from "../ledger/entries.ts";
import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import { type Identified, identify } from "../ledger/writes/identity.ts";
import { KEYED_TOOLS, keyedTools, upToDate } from "../ledger/writes/keyed-tools.ts";
import type { KnownRows } from "../ledger/writes/known-rows.ts";
import { isFree, rows } from "../ledger/writes/rows.ts";
import type { Grants } from "../tools/grants.ts";
import { RespelledKeys } from "./respelled-keys.ts";

export const TOOL_MISSING = "tool-missing";

type Call = Parameters<typeof identify>[0];
type Within = Parameters<typeof identify>[1];

export const renameAdvice = (missing: string): string =>
  `If it was renamed, add formerly: [${JSON.stringify(missing)}] to the tool. ` +
  `If it was removed, or is another service's, add retired: [${JSON.stringify(missing)}] to the config.`;

const mayRepeat = ({ tool }: Call, holder: string, missing: string): Stop =>
  new Stop(
    runtimeFailure(
      TOOL_MISSING,
      `tool/${tool} was not called: ${holder} of the tool ${missing}, which this runtime lacks, so the call might repeat one. ` +
        `${renameAdvice(missing)} Then run the mission again.`,
    ),
  );

/** For a program that has begun. To fail it for the lack of a tool would undo its sagas, and send its agent another way. */
export const cannotResume = (missing: string): Stop =>
  new Stop(
    runtimeFailure(
      TOOL_MISSING,
      `This mission is part of the way through a program that uses the tool ${missing}, which this runtime lacks. ` +
        `${renameAdvice(missing)} Then run the mission again.`,
    ),
  );

/**
 * A tool's name is part of its writes' identities. This keeps them when a tool says what it was called, and stops a
 * write that may be of a tool which was renamed without saying so.
 */
export class Renames {
  /** The same for keys whose spelling has changed. */
  readonly keys: RespelledKeys;
  private readonly database: Database;
  private readonly retired: ReadonlySet<string>;
  /** By each name that this host has filed a business key under, the names that the store then knew. */
  private readonly registered = new Map<string, Promise<string[]>>();

  constructor(database: Database, retired: readonly string[] = []) {
    this.database = database;
    this.retired = new Set(retired);
    this.keys = new RespelledKeys(database);
  }

  /** Those of these tools that the config says nothing of. */
  unaccounted(names: readonly string[], grants: Grants): string[] {
    return names.filter(
      (name) =>
        grants.callables.get(grants.currentName(name))?.kind !== "tool" &&
        !this.retired.has(name) &&
        !grants.outageOf(name),
    );
  }

  /**
   * The identity of the row that this write has under any of its tool's names. A new write is filed under the first
   * name, so that a host which still uses that name contends for the same row, and the service gets the same key.
   */
  async identify(call: Call, within: Within, grants: Grants, known: KnownRows): Promise<Identified> {
    const [missing] = this.unaccounted([...known.tools], grants);
    if (missing !== undefined) throw mayRepeat(call, "this mission has made writes", missing);
    const own = [...grants.formerNames(call.tool), call.tool];
    const isKeyed = call.businessKey !== undefined;
    const others = isKeyed ? this.unaccounted(await this.register(call, own[0], grants), grants) : [];
    const identities = [...own, ...others].map((tool) => identify({ ...call, tool }, within));
    if (identities.length === 1) return identities[0];
    const found = await this.database.getMany(
      rows,
      identities.map(({ id }) => id),
    );
    const standing = found.map((row) => (row && !isFree(row.value) ? row.value : undefined));
    const made = identities.find((_, index) => index < own.length && standing[index]);
    // A tool that the store already knows can still have taken over another's work.
    const twin = others.find((_, index) => standing[own.length + index]?.argsDigest === identities[0].argsDigest);
    if (!made && twin !== undefined) throw mayRepeat(call, "the store has the same key and arguments in writes", twin);
    return made ?? identities[0];
  }

  /** A name joins the store's only from a config that accounts for all the rest. After that it is no other's rename. */
  private register(call: Call, name: string, grants: Grants): Promise<string[]> {
    const { database, registered } = this;
    const known = registered.get(name);
    if (known) return known;
    const registering = database
      .update(keyedTools, KEYED_TOOLS, async (stored) => {
        if (stored?.value.names.includes(name)) return undefined;
        const register = await upToDate(database, stored?.value);
        if (register.names.includes(name)) return register;
        const [missing] = this.unaccounted(register.names, grants);
        if (missing !== undefined) throw mayRepeat(call, "the store has keyed writes", missing);
        return { ...register, names: [...register.names, name] };
      })
      .then((stored) => stored?.value.names ?? []);
    registered.set(name, registering);
    registering.catch(() => registered.delete(name));
    return registering;
  }
}

/** A write, or a plan's, as its tool is called now. */
export function underCurrentName<T extends { tool: string }>(write: T, grants: Grants): T {
  const tool = grants.currentName(write.tool);
  return tool === write.tool ? write : { ...write, tool };
}

/** A write's text starts with its tool's name, as a JSON string. */
const TOOL_IN_TEXT = /(?<=^\[)"(?:[^"\\]|\\.)*"/;

/** A stored journal with its writes, and the decisions on them, under their tools' present names. */
export function underCurrentNames(entries: Entry[], grants: Grants): Entry[] {
  if (!grants.hasRenames) return entries;
  const renamed = (text: string): string =>
    text.replace(TOOL_IN_TEXT, (tool) => JSON.stringify(grants.currentName(JSON.parse(tool))));
  return entries.map((entry): Entry => {
    if (entry.type === "call" && entry.write) return { ...entry, write: underCurrentName(entry.write, grants) };
    if (entry.type === "rewind" && entry.decision)
      return { ...entry, decision: { ...entry.decision, writes: entry.decision.writes.map(renamed) } };
    if (entry.type !== "vote") return entry;
    const ballots = entry.ballots.map((ballot) => ({ ...ballot, entries: underCurrentNames(ballot.entries, grants) }));
    return { ...entry, ballots };
  });
}
