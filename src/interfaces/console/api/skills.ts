import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import { type Evidence, releaseInForce, SKILL_STATES, type Skill } from "../../../evaluation/skills/skill.ts";
import { missionKey } from "../../../ledger/missions.ts";
import { inboxPage } from "../lookup.ts";

import { type Clipper, PROGRAM_CHARACTERS, sample } from "../presenter.ts";
import { answer, queryOf, refuse, text } from "../request.ts";
import type { InboxItem, SkillView } from "../views.ts";

/** Its latest source is not the one that was last promoted, or that has been deprecated. */
function hasDraft(skill: Skill): boolean {
  const release = releaseInForce(skill);
  return release?.source !== skill.source || release.deprecated !== undefined;
}

function standingOf({ evidence, sourceHash }: Skill): string {
  if (evidence?.sourceHash !== sourceHash) return "untested";
  return evidence.objections.length > 0 ? "objections" : "supported";
}

const inboxItem = (skill: Skill): InboxItem => ({
  id: skill.id,
  title: skill.name,
  mission: `written in ${skill.missions} mission${skill.missions === 1 ? "" : "s"}`,
  tenant: skill.tenant,
  flag:
    skill.state === "proposed"
      ? standingOf(skill)
      : releaseInForce(skill)?.source === skill.source
        ? undefined
        : "has-a-draft",
  at: skill.updatedAt,
});

/** Why a recording diverged is left to the command line: it quotes that mission's data, whose secrets are unknown here. */
function evidenceOf(evidence: Evidence, { sourceHash }: Skill): SkillView["evidence"] {
  const { at, recordings, exercised, model, objections } = evidence;
  const diverged = sample(evidence.diverged, ({ mission }) => mission);
  return { at, recordings, exercised, model, objections, diverged, outdated: evidence.sourceHash !== sourceHash };
}

function commandsFor(skill: Skill): SkillView["commands"] {
  const command = (name: string, rest: string): string => `onceover skills ${name} ${skill.id} ${rest}`;
  const signed = (name: string): string => command(name, '--by "$USER"');
  const isSupported = standingOf(skill) === "supported";
  return {
    ...(hasDraft(skill) && { bench: command("bench", "corpus") }),
    ...(hasDraft(skill) && isSupported && { promote: signed("promote") }),
    ...(skill.state === "promoted" && { deprecate: signed("deprecate") }),
    ...(releaseInForce(skill) && { rollback: signed("rollback") }),
  };
}

/** Mining keeps secrets out of a skill's source, so there are none to hide. */
function skillView(skill: Skill, clipper: Clipper): SkillView {
  const { id, name, tenant, state, missions } = skill;
  const release = releaseInForce(skill);
  return {
    id,
    name,
    tenant,
    state,
    missions,
    inForce: release && { version: release.version, source: clipper.clip(release.source, PROGRAM_CHARACTERS) },
    draft: release?.source === skill.source ? undefined : clipper.clip(skill.source, PROGRAM_CHARACTERS),
    origins: skill.origins.map((origin) => ({
      id: missionKey(origin.mission, origin.tenant),
      mission: origin.mission,
      name: origin.name,
      proposed: origin.proposed === true,
    })),
    evidence: skill.evidence && evidenceOf(skill.evidence, skill),
    releases: skill.releases.map(({ version, by, at, deprecated, rolledBack }) => ({
      version,
      by,
      at,
      state: rolledBack ? "rolled-back" : deprecated ? "deprecated" : "promoted",
    })),
    commands: commandsFor(skill),
  };
}

export const skillRoutes = (client: Client): Hono =>
  new Hono()
    .get("/", async (context) => {
      const filter = queryOf(context, { state: z.enum(SKILL_STATES).default("proposed"), after: text });
      return context.json(await inboxPage((paging) => client.skills.list({ ...filter, ...paging }), inboxItem));
    })
    .get("/:id", (context) =>
      answer(context, async (clipper) => {
        const skill = await client.skills.get(context.req.param("id"));
        return skillView(skill ?? refuse(404, "There is no such skill."), clipper);
      }),
    );
