import { digest } from "../../data/canonical.ts";
import { toSource } from "../../lisp/values/print.ts";
import { namespaceOf, type Release, type Skill } from "./skill.ts";

/** The prelude that a benchmark loads. It differs from a release's only in its header. */
export const candidateText = (skill: Pick<Skill, "name" | "source">, tenant?: string): string =>
  `(ns ${namespaceOf(skill)}${tenant === undefined ? "" : ` {:tenant ${toSource(tenant)}}`})\n${skill.source}\n`;

const dateOf = (at: number): string => toSource(new Date(at).toISOString());

/** A release as a file. Its provenance is data in its `ns` form, where no name can break out of a comment. */
export function releaseText(skill: Skill, { version, by, at, source, evidence, origins, deprecated }: Release): string {
  const { recordings, exercised, model } = evidence;
  const rates =
    model &&
    ` :model ${toSource(model.alias)} :pass-rate ${model.with.passRate} :pass-rate-before ${model.without.passRate}`;
  const missions = origins.map(({ mission, name }) => `{:mission ${toSource(mission)} :as ${toSource(name)}}`);
  const attributes = [
    `:skill ${toSource(skill.id)}`,
    ...(skill.tenant === undefined ? [] : [`:tenant ${toSource(skill.tenant)}`]),
    `:version ${version}`,
    `:source-hash ${toSource(digest(source))}`,
    `:promoted-by ${toSource(by)}`,
    `:promoted-at ${dateOf(at)}`,
    `:evidence {:recordings ${recordings} :exercised ${exercised}${rates ?? ""}}`,
    `:origins [${missions.join(`\n${" ".repeat(13)}`)}]`,
    ...(deprecated
      ? [":visibility :discoverable", `:deprecated {:by ${toSource(deprecated.by)} :at ${dateOf(deprecated.at)}}`]
      : []),
  ];
  const doc = deprecated ? `Deprecated. ${deprecated.reason}`.trim() : "A skill, promoted from what missions wrote.";
  return `(ns ${namespaceOf(skill)}\n  ${toSource(doc)}\n  {${attributes.join("\n   ")}})\n\n${source}\n`;
}
