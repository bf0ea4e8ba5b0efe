import { digest } from "../../data/canonical.ts";
import { isDataMap } from "../../data/data.ts";
import type { Host } from "../../engine/host.ts";
import { nextOrder } from "../../ledger/database.ts";
import { Journal } from "../../ledger/journal.ts";
import { type MissionRecord, missions, readJournal } from "../../ledger/missions.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { SKILL_NAMESPACE } from "../../tools/preludes/prelude.ts";
import { MissionData, vocabularyOf } from "./captured.ts";
import { type Helper, helpersIn, type Program } from "./helpers.ts";
import { partsOf, sourceOf } from "./render.ts";
import { namespaceOf, type Origin, type Skill, skills } from "./skill.ts";

export interface MineOptions {
  /** Only this tenant's missions. */
  tenant?: string | undefined;
  /** Counts a helper's missions together whatever their tenants. */
  acrossTenants?: boolean | undefined;
  /** How many missions must have written a helper that none of them proposed. */
  minMissions?: number | undefined;
}

export interface Mined {
  /** How many missions were searched for helpers. */
  missions: number;
  skills: Skill[];
  /** Helpers that were proposed or that recur, and that cannot be skills. */
  skipped: { name: string; reason: string }[];
}

/** One helper, as all the missions that wrote it have it. */
interface Find {
  shape: string | undefined;
  tenant: string | undefined;
  origins: Origin[];
  source?: { name: string; text: string; hasDoc: boolean } | undefined;
  obstacle?: string | undefined;
  /** The finds that depend on this one. */
  users: Set<Find>;
}

const DEFAULT_MIN_MISSIONS = 3;
const KEPT_ORIGINS = 20;
const SKILL_CALL = new RegExp(`(?<![\\w.-])${SKILL_NAMESPACE.replace(".", "\\.")}[^\\s/()[\\]{}]+`, "g");

/** A workflow's program is its author's, and not something that a mission worked out. */
function programsIn(journal: Journal): Program[] {
  return journal.inForce.flatMap((entry) => {
    if (entry.type !== "turn" || entry.program === undefined || journal.failedAbove(entry.address)) return [];
    const isOwn = entry.reply !== undefined || ("program" in journal.job && entry.address === "1");
    return isOwn ? { address: entry.address, source: entry.program } : [];
  });
}

/** The docstring that came with each proposal, by the name proposed. */
function proposalsIn({ inForce }: Journal): Map<string, string | undefined> {
  const calls = inForce.flatMap((entry) => (entry.type === "call" && entry.kind === "propose-skill" ? entry : []));
  return new Map(
    calls.map(({ name, args }) => [name, isDataMap(args) && typeof args.doc === "string" ? args.doc : undefined]),
  );
}

class Mine {
  readonly finds = new Map<string, Find>();
  readonly uses = new Map<string, { missions: number; lastAt: number }>();
  private readonly host: Host;
  private readonly vocabulary: Set<string>;

  constructor(host: Host) {
    this.host = host;
    this.vocabulary = vocabularyOf(host.grants);
  }

  countUses({ createdAt }: MissionRecord, { inForce }: Journal): void {
    const named = inForce.flatMap((entry) => (entry.type === "turn" && entry.program?.match(SKILL_CALL)) || []);
    for (const namespace of new Set(named))
      this.uses.set(namespace, { missions: (this.uses.get(namespace)?.missions ?? 0) + 1, lastAt: createdAt });
  }

  search(record: MissionRecord, journal: Journal, tenant: string | undefined): void {
    const helpers = helpersIn(programsIn(journal), this.host.grants.library);
    if (helpers.length === 0) return;
    const data = new MissionData(record, journal, this.host.secrets, this.vocabulary);
    const proposals = proposalsIn(journal);
    const seen = new Map<Find, Origin>();
    const findOf = ({ shape, name, obstacle }: Helper): Find => {
      const id = digest(JSON.stringify([tenant ?? null, shape ?? [name, obstacle]]));
      if (!this.finds.has(id)) this.finds.set(id, { shape, tenant, origins: [], users: new Set() });
      return this.finds.get(id) as Find;
    };
    for (const helper of helpers) {
      const find = findOf(helper);
      find.obstacle ??= helper.obstacle ?? data.obstacleIn(helper);
      const [mission, name] = [record.mission, helper.name].map((text) => data.secrets.inText(text));
      const origin = seen.get(find) ?? { mission, tenant: record.tenant, name };
      if (!seen.has(find)) find.origins.push(origin);
      seen.set(find, origin);
      if (proposals.has(helper.name)) origin.proposed = true;
      const doc = [proposals.get(helper.name), partsOf(helper).doc].find((text) => text && data.allows(text));
      if (!find.obstacle && (!find.source || (doc && !find.source.hasDoc)))
        find.source = { name, text: sourceOf(helper, doc), hasDoc: doc !== undefined };
      for (const other of helpers)
        if (helper.needs.some(({ form }) => form === other.form)) findOf(other).users.add(find);
    }
  }
}

/** One that only ever served another is part of that one's skill. */
function isWorthwhile(find: Find, minMissions: number): boolean {
  if (find.origins.some(({ proposed }) => proposed)) return true;
  const isAlwaysWithin = (user: Find): boolean =>
    !user.obstacle && !user.users.has(find) && user.origins.length >= find.origins.length;
  return find.origins.length >= minMissions && ![...find.users].some(isAlwaysWithin);
}

function skillFrom(id: string, { shape, tenant, source, origins }: Find, known: Skill | undefined): Skill {
  const { name, text } = source as NonNullable<Find["source"]>;
  const now = Date.now();
  const fresh = {
    id,
    order: nextOrder(),
    name,
    tenant,
    shape: shape as string,
    source: text,
    sourceHash: digest(text),
  };
  const skill = known ?? {
    ...fresh,
    state: "proposed" as const,
    releases: [],
    missions: 0,
    origins: [],
    createdAt: now,
  };
  // Pruning forgets missions, and must not make a skill forget where it came from.
  const seen = origins.length >= skill.missions && {
    missions: origins.length,
    origins: origins.slice(0, KEPT_ORIGINS),
  };
  return { ...skill, ...seen, updatedAt: now };
}

/** Proposes the helpers that recur in missions that returned, and counts the missions that use each promoted skill. */
export async function mine(host: Host, options: MineOptions): Promise<Mined> {
  refuseUnknownOptions("Mining", options, ["tenant", "acrossTenants", "minMissions"]);
  const { tenant, acrossTenants, minMissions = DEFAULT_MIN_MISSIONS } = options;
  if (!Number.isInteger(minMissions) || minMissions < 1)
    throw new TypeError("minMissions must be a whole number, at least 1.");
  if (tenant !== undefined && acrossTenants) throw new TypeError("Mine either one tenant or across them all.");
  const { database } = host;
  const found = new Mine(host);
  const mined: Mined = { missions: 0, skills: [], skipped: [] };
  for await (const { value: record } of database.scan(missions, "all")) {
    if (record.prunedAt) continue;
    const journal = new Journal(await readJournal(database, record.id));
    found.countUses(record, journal);
    if (record.state !== "returned" || (tenant ?? record.tenant) !== record.tenant) continue;
    mined.missions++;
    found.search(record, journal, acrossTenants ? undefined : record.tenant);
  }

  const countedAt = Date.now();
  for await (const { value } of database.scan(skills, "all")) {
    if (value.releases.length === 0) continue;
    const uses = { missions: 0, ...found.uses.get(namespaceOf(value)), countedAt };
    await database.update(skills, value.id, (current) => current && { ...current.value, uses });
  }
  for (const [id, find] of found.finds) {
    if (!isWorthwhile(find, minMissions)) continue;
    if (find.obstacle) mined.skipped.push({ name: find.origins[0].name, reason: find.obstacle });
    const saved =
      !find.obstacle && (await database.update(skills, id, (current) => skillFrom(id, find, current?.value)));
    if (saved) mined.skills.push(saved.value);
  }
  return mined;
}
