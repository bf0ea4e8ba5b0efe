import { didYouMean } from "../data/suggest.ts";
import type { Host } from "../engine/host.ts";
import { skillFiles } from "../evaluation/skills/folder.ts";
import { loadPreludes } from "../tools/preludes/index.ts";
import type { PreludeSpec } from "../tools/preludes/prelude.ts";
import type { RuntimeOptions } from "./options.ts";

/** Those that the options list, and then the skills that have been promoted. */
export async function preludesOf({
  preludes = [],
  skills,
}: Pick<RuntimeOptions, "preludes" | "skills">): Promise<PreludeSpec[]> {
  return Array.isArray(preludes) ? [...preludes, ...(await skillFiles(skills))] : preludes;
}

/** Checks these preludes and makes them the ones that new missions begin with. On a fault, nothing changes. */
export async function usePreludes(host: Host, specs: readonly PreludeSpec[] | undefined): Promise<void> {
  const library = await loadPreludes(specs, host.grants);
  const names = library?.preludes.map(({ name }) => name) ?? [];
  for (const [name, callable] of host.grants.callables) {
    const missing =
      callable.kind === "agent" ? callable.preludes?.find((wanted) => !names.includes(wanted)) : undefined;
    if (missing !== undefined)
      throw new TypeError(
        `The agent ${name} names a prelude ${missing}, which is not loaded.${didYouMean(missing, names)}`,
      );
  }
  host.grants = host.grants.withLibrary(library);
}
