import {
  type Evidence,
  namespaceOf,
  type Release,
  releaseInForce,
  type Showing,
  type Skill,
} from "../../evaluation/skills/skill.ts";
import { percent } from "./compare-text.ts";
import { table, timeText } from "./terminal.ts";

function standing({ evidence, sourceHash }: Skill): string {
  if (!evidence) return "none";
  return evidence.sourceHash !== sourceHash ? "outdated" : evidence.objections.length > 0 ? "against" : "for";
}

export const SKILL_COLUMNS: Record<string, (skill: Skill) => string> = {
  ID: ({ id }) => id,
  NAME: ({ name }) => name,
  TENANT: ({ tenant }) => tenant ?? "",
  STATE: ({ state }) => state,
  VERSION: (skill) => String(releaseInForce(skill)?.version ?? ""),
  MISSIONS: ({ missions }) => String(missions),
  EVIDENCE: standing,
  USES: ({ uses }) => String(uses?.missions ?? ""),
};

const showingText = ({ passRate, interval, tokens }: Showing): string =>
  `passed ${percent(passRate)} (${interval.map(percent).join(" to ")}), ${Math.round(tokens)} tokens a run`;

export function evidenceText({ recordings, exercised, diverged, model, objections }: Evidence): string {
  return [
    `recordings: ${recordings}, of which ran the skill with the same results: ${exercised}`,
    ...diverged.map(({ message }) => message),
    ...(model
      ? [`${model.alias} with it: ${showingText(model.with)}`, `${model.alias} without: ${showingText(model.without)}`]
      : []),
    objections.length > 0 ? `The evidence is against it. ${objections.join(" ")}` : "The evidence is for it.",
  ].join("\n");
}

function releaseLine({ version, by, at, deprecated, rolledBack }: Release): string {
  const later = [deprecated && `deprecated by ${deprecated.by}`, rolledBack && `rolled back by ${rolledBack.by}`];
  return [`version ${version}: promoted by ${by} at ${timeText(at)}`, ...later.filter(Boolean)].join(", ");
}

export function skillText(skill: Skill): string {
  const { id, name, state, source, missions, origins, evidence, releases, uses } = skill;
  const rows = origins.map((origin) => [
    origin.mission,
    origin.tenant ?? "",
    origin.name,
    origin.proposed ? "yes" : "",
  ]);
  const outdated = standing(skill) === "outdated" ? "This is for an earlier source:\n" : "";
  return [
    `${namespaceOf(skill)}/${name} (${id}) is ${state}.`,
    source,
    `Missions that wrote it: ${missions}\n${table(["MISSION", "TENANT", "AS", "PROPOSED"], rows)}`,
    evidence ? outdated + evidenceText(evidence) : "It has no evidence yet.",
    releases.map(releaseLine).join("\n"),
    uses && `Missions that call it: ${uses.missions}, as of ${timeText(uses.countedAt)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
