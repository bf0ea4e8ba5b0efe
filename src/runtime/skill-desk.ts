import type { Database } from "../ledger/database.ts";
import { tenantIndex } from "../ledger/missions.ts";
import { SKILL_STATES, type Skill, type SkillState, skills } from "../skills/skill.ts";
import { checkFilter, type Filter } from "./ledger-desk.ts";

/** Reviewing skills and their evidence, which needs no tools. */
export class SkillDesk {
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
