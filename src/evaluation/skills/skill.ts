import { shareIdentity } from "../../data/error-identity.ts";
import type { Collection } from "../../ledger/database.ts";
import { tenantIndex } from "../../ledger/missions.ts";
import { SKILL_NAMESPACE } from "../../tools/preludes/prelude.ts";

export const SKILL_STATES = ["proposed", "promoted", "deprecated"] as const;
export type SkillState = (typeof SKILL_STATES)[number];

/** A mission that wrote the helper, and what it called it. */
export interface Origin {
  mission: string;
  tenant?: string | undefined;
  name: string;
  /** Its program called `propose-skill`. */
  proposed?: true | undefined;
}

/** How a model did on the corpus. Tokens and cost are the mean of a run. */
export interface Showing {
  passRate: number;
  interval: [low: number, high: number];
  tokens: number;
  cost: number;
}

/** What a benchmark found. It holds only for this source against these preludes. */
export interface Evidence {
  at: number;
  sourceHash: string;
  /** The hash of each incumbent prelude, by its namespace. */
  preludes: Record<string, string>;
  recordings: number;
  /** How many of them ran the skill once it was swapped in. */
  exercised: number;
  /** The recordings that gave other results with it. */
  diverged: { mission: string; message: string }[];
  model?: { alias: string; runs: number; with: Showing; without: Showing } | undefined;
  /** Why it does not support a promotion. Empty when it does. */
  objections: string[];
}

/** One promotion. */
export interface Release {
  version: number;
  by: string;
  at: number;
  source: string;
  evidence: Evidence;
  origins: Origin[];
  deprecated?: { by: string; at: number; reason: string } | undefined;
  rolledBack?: { by: string; at: number } | undefined;
}

export interface Skill {
  id: string;
  order: string;
  /** Of its one public function. Programs call `skill.NAME/NAME`. */
  name: string;
  /** Absent when its missions had no tenant, or it was mined across them. */
  tenant?: string | undefined;
  state: SkillState;
  /** Its private helpers, and then its public function. */
  source: string;
  sourceHash: string;
  /** Identifies the helper that missions wrote, up to renaming and formatting. An edit leaves it as it is. */
  shape: string;
  /** How many missions wrote it, and the first few of them. */
  missions: number;
  origins: Origin[];
  /** The latest benchmark. It is out of date if its `sourceHash` is not the skill's. */
  evidence?: Evidence | undefined;
  /** Oldest first. The latest that was not rolled back is the one in force. */
  releases: Release[];
  /** The stored missions whose programs call it, as of the last mining. */
  uses?: { missions: number; lastAt?: number | undefined; countedAt: number } | undefined;
  createdAt: number;
  updatedAt: number;
}

export class SkillError extends Error {
  override readonly name = "SkillError";
}
shareIdentity(SkillError, "SkillError");

export const skills: Collection<Skill> = {
  name: "skill",
  indexes: ({ state, tenant }) => ["all", `state/${state}`, ...(tenant === undefined ? [] : [tenantIndex(tenant)])],
};

export const namespaceOf = ({ name }: Pick<Skill, "name">): string => SKILL_NAMESPACE + name;

export const releaseInForce = ({ releases }: Skill): Release | undefined =>
  releases.findLast(({ rolledBack }) => !rolledBack);
