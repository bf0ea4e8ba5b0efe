import type { Host } from "../engine/host.ts";
import type { BenchOptions } from "../evaluation/skills/bench.ts";
import { DEFAULT_SKILLS } from "../evaluation/skills/folder.ts";
import type { Mined, MineOptions } from "../evaluation/skills/mine.ts";
import {
  type Evidence,
  SKILL_STATES,
  type Skill,
  SkillError,
  type SkillState,
  skills,
} from "../evaluation/skills/skill.ts";
import type { Database, Loaded } from "../ledger/database.ts";
import { tenantIndex } from "../ledger/missions.ts";
import { checkFilter, type Filter } from "./ledger.ts";
import type { RuntimeOptions } from "./options.ts";

/** Reviewing skills and their evidence, which needs no tools. */
export class SkillApi {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  /** Oldest first. `mission` keeps those that list it among their origins. */
  async list(filter: Filter<SkillState> = {}): Promise<Skill[]> {
    checkFilter(filter, SKILL_STATES);
    const { mission, tenant, state } = filter;
    const index = tenant !== undefined ? tenantIndex(tenant) : state ? `state/${state}` : "all";
    const isWanted = (skill: Skill): boolean =>
      (state ?? skill.state) === skill.state &&
      (mission === undefined || skill.origins.some((origin) => origin.mission === mission));
    return (await this.database.list(skills, index, filter, isWanted)).map(({ value }) => value);
  }

  async get(id: string): Promise<Skill | undefined> {
    return (await this.database.get(skills, id))?.value;
  }
}

type Lifecycle = typeof import("../evaluation/skills/lifecycle.ts");

/** A runtime has the agents and the preludes, so it can also find skills, try them and put them in force. */
export class RuntimeSkillApi extends SkillApi {
  private readonly host: Host;
  private readonly options: Pick<RuntimeOptions, "skills" | "corpus">;
  private latest: Promise<unknown> = Promise.resolve();

  constructor(host: Host, { skills: folder, corpus }: Pick<RuntimeOptions, "skills" | "corpus">) {
    super(host.database);
    this.host = host;
    this.options = { skills: folder, corpus };
  }

  /** Proposes the helpers that recur across missions that returned, and those that a program proposed. */
  async mine(options: MineOptions = {}): Promise<Mined> {
    return (await import("../evaluation/skills/mine.ts")).mine(this.host, options);
  }

  /** Replaces its source, which outdates its evidence. */
  async edit(id: string, source: string): Promise<Skill> {
    const [{ edited, save }, before] = await Promise.all([import("../evaluation/skills/lifecycle.ts"), this.load(id)]);
    return (await save(this.host, before, await edited(this.host, before.value, source))).value;
  }

  /** Tries it on a corpus, and keeps what was found as its evidence. */
  async bench(id: string, options: BenchOptions): Promise<Evidence> {
    const [{ bench }, { value: skill }] = await Promise.all([import("../evaluation/skills/bench.ts"), this.load(id)]);
    const evidence = await bench(this.host, skill, options, this.options.corpus);
    await this.host.database.update(skills, id, (current) => current && { ...current.value, evidence });
    return evidence;
  }

  /** Writes it as a prelude, which new missions are offered. It takes evidence for this very source, and a person. */
  promote(id: string, decision: { by: string }): Promise<Skill> {
    return this.publish(id, ({ promoted }, skill) => promoted(this.host, skill, decision?.by));
  }

  /** Takes it out of prompts. Programs that call it still run. */
  deprecate(id: string, decision: { by: string; reason?: string | undefined }): Promise<Skill> {
    return this.publish(id, ({ deprecated }, skill) => deprecated(skill, decision?.by, decision?.reason));
  }

  /** Puts the version before in force, or none. A mission that has begun keeps the one that it began with. */
  rollback(id: string, decision: { by: string }): Promise<Skill> {
    return this.publish(id, ({ rolledBack }, skill) => rolledBack(skill, decision?.by));
  }

  /** One at a time, since each builds on the preludes that the last left. */
  private publish(id: string, change: (lifecycle: Lifecycle, skill: Skill) => Skill): Promise<Skill> {
    const published = this.latest.then(async () => {
      const [lifecycle, before] = await Promise.all([import("../evaluation/skills/lifecycle.ts"), this.load(id)]);
      return lifecycle.publish(
        this.host,
        this.options.skills ?? DEFAULT_SKILLS,
        before,
        change(lifecycle, before.value),
      );
    });
    this.latest = published.catch(() => {});
    return published;
  }

  private async load(id: string): Promise<Loaded<Skill>> {
    const loaded = await this.host.database.get(skills, id);
    if (loaded) return loaded;
    throw new SkillError(`There is no skill ${id}.`);
  }
}
