import { readFile, rm } from "node:fs/promises";
import { digest, sameData } from "../../data/canonical.ts";
import type { Host } from "../../engine/host.ts";
import type { Loaded } from "../../ledger/database.ts";
import { SourceError } from "../../lisp/errors.ts";
import { outlineOf } from "../../lisp/preludes/outline.ts";
import { positionOf } from "../../lisp/reader.ts";
import { toSource } from "../../lisp/values/print.ts";
import type { Prelude } from "../../tools/preludes/prelude.ts";
import { replaceFile } from "../corpus/files.ts";
import { libraryWith } from "./bench.ts";
import { skillFile } from "./folder.ts";
import { candidateText, releaseText } from "./prelude-text.ts";
import { namespaceOf, type Release, releaseInForce, type Skill, SkillError, skills } from "./skill.ts";

// Each change is a function from a skill to the next, which throws if it may not be made.

function person(by: unknown): string {
  if (typeof by === "string" && by.trim() !== "") return by;
  throw new SkillError("This takes a person's name: give it as by.");
}

function publicNameIn(source: string): string {
  const header = "(ns skill)\n";
  try {
    const open = outlineOf(header + source).definitions.filter(({ visibility }) => visibility !== "private");
    if (open.length === 1) return open[0].name;
    throw new SkillError(
      `A skill has one public function, and this has ${open.length}. Define its helpers with defn-.`,
    );
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    throw new SkillError(`At line ${positionOf(source, error.offset - header.length).line}: ${error.message}`);
  }
}

/** What is in force stays so until the new source has evidence of its own and is promoted. */
export async function edited(host: Host, skill: Skill, given: string): Promise<Skill> {
  if (typeof given !== "string") throw new TypeError("A skill's source is a string of PTC-Lisp.");
  const source = given.replaceAll("\r\n", "\n").trim();
  const name = publicNameIn(source);
  if (name !== skill.name && skill.releases.length > 0)
    throw new SkillError(`Programs may call it as ${skill.name}, so it cannot be renamed.`);
  await libraryWith(host, namespaceOf({ name }), candidateText({ name, source }));
  return { ...skill, name, source, sourceHash: digest(source) };
}

export function promoted(host: Host, skill: Skill, by: unknown): Skill {
  const { id, source, evidence, releases, origins } = skill;
  const name = person(by);
  const refuse = (reason: string): never => {
    throw new SkillError(`${skill.name} cannot be promoted. ${reason}`);
  };
  const again = `Run: onceover skills bench ${id} CORPUS`;
  const current = releaseInForce(skill);
  if (current?.source === source && !current.deprecated)
    refuse(`This source is already in force, as version ${current.version}.`);
  if (!evidence) return refuse(`It has no evidence. ${again}`);
  if (evidence.sourceHash !== digest(source)) refuse(`Its source was edited after its benchmark. ${again}`);
  if (!sameData(evidence.preludes, host.grants.library?.versions ?? {}))
    refuse(`The preludes have changed since its benchmark. ${again}`);
  if (evidence.objections.length > 0) refuse(`Its benchmark is against it. ${evidence.objections.join(" ")}`);
  const release: Release = { version: releases.length + 1, by: name, at: Date.now(), source, evidence, origins };
  return { ...skill, state: "promoted", releases: [...releases, release] };
}

const amended = (skill: Skill, change: Partial<Release>): Skill => ({
  ...skill,
  releases: skill.releases.map((release) => (release === releaseInForce(skill) ? { ...release, ...change } : release)),
});

export function deprecated(skill: Skill, by: unknown, reason = ""): Skill {
  if (skill.state === "deprecated") throw new SkillError(`${skill.name} is already deprecated.`);
  return { ...amended(skill, { deprecated: { by: person(by), at: Date.now(), reason } }), state: "deprecated" };
}

export function rolledBack(skill: Skill, by: unknown): Skill {
  if (!releaseInForce(skill)) throw new SkillError(`No version of ${skill.name} is in force.`);
  const next = amended(skill, { rolledBack: { by: person(by), at: Date.now() } });
  const earlier = releaseInForce(next);
  return { ...next, state: !earlier ? "proposed" : earlier.deprecated ? "deprecated" : "promoted" };
}

function textInForce(skill: Skill): string | undefined {
  const release = releaseInForce(skill);
  return release && releaseText(skill, release);
}

async function textOf(file: string): Promise<string | undefined> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
  });
  return bytes ? new TextDecoder().decode(bytes).replaceAll("\r\n", "\n") : undefined;
}

/** A tenant's skill that 0.2.0 promoted is in a file without the tenant's name, and stays there. */
async function fileOf(folder: string, { id, name, tenant }: Skill): Promise<string> {
  const shared = skillFile(folder, name);
  return (await textOf(shared))?.includes(`:skill ${toSource(id)}`) ? shared : skillFile(folder, name, tenant);
}

/** Someone's change, or another skill of the same name, is never written over. */
async function refuseForeignFile(file: string, skill: Skill): Promise<void> {
  const text = await textOf(file);
  if (text === undefined || text === textInForce(skill)) return;
  throw new SkillError(
    `${file} is not as this skill left it: it was edited by hand, or is another skill's. ` +
      "Restore or remove it, and change a skill's source or name with: onceover skills edit",
  );
}

export async function save(host: Host, before: Loaded<Skill>, next: Skill): Promise<Loaded<Skill>> {
  const saved = await host.database.save(skills, before, { ...next, updatedAt: Date.now() });
  if (saved) return saved;
  throw new SkillError(`Someone else changed ${next.name} meanwhile. Look at it again.`);
}

/** Stores a change to what is in force, and makes the skill's file and this host's preludes follow it. */
export async function publish(host: Host, folder: string, before: Loaded<Skill>, next: Skill): Promise<Skill> {
  const [namespace, text, file] = [namespaceOf(next), textInForce(next), await fileOf(folder, next)];
  if (text === textInForce(before.value)) return (await save(host, before, next)).value;
  await refuseForeignFile(file, before.value);
  const isShared = ({ name, tenant }: Prelude): boolean =>
    name === namespace && (tenant === undefined) !== (next.tenant === undefined);
  if (host.grants.library?.preludes.some(isShared))
    throw new SkillError(
      `${next.name} cannot be both one tenant's skill and everyone's. Rename it with: onceover skills edit`,
    );
  const listing = [...host.grants.callables].find(
    ([, one]) => one.kind === "agent" && one.preludes?.includes(namespace),
  );
  if (text === undefined && listing)
    throw new SkillError(`The agent ${listing[0]} lists ${namespace} among its preludes.`);
  const library = await libraryWith(host, namespace, text, next.tenant);
  // The record goes first: a file must never be in force without the promotion that allows it.
  const saved = await save(host, before, next);
  try {
    await (text === undefined ? rm(file, { force: true }) : replaceFile(file, text));
  } catch (error) {
    await save(host, saved, before.value);
    throw error;
  }
  host.grants = host.grants.withLibrary(library);
  return saved.value;
}
