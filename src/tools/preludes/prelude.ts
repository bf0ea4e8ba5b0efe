import { digest } from "../../data/canonical.ts";
import type { LibrarySources } from "../../lisp/preludes/library.ts";
import type { Outline } from "../../lisp/preludes/outline.ts";

/** A file, or source with a name for its errors to use. */
export type PreludeSpec = string | { source: string; file?: string | undefined };

export interface Prelude extends Outline {
  source: string;
  /** Of its source. */
  hash: string;
}

/** The hash of each prelude, by its namespace. */
export type Versions = Record<string, string>;

/** Preludes that have been checked together. A set never changes: to add or swap one, load another. */
export interface PreludeSet extends LibrarySources {
  preludes: Prelude[];
  versions: Versions;
}

export function setOf(preludes: Prelude[]): PreludeSet {
  // No mission sees two of one name, but a runtime may have one for each of several tenants.
  const isAlone = (name: string): boolean => preludes.filter((other) => other.name === name).length === 1;
  const versions = Object.fromEntries(
    preludes.map(({ name, tenant, hash }) => [isAlone(name) ? name : `${name} ${tenant}`, hash]),
  );
  return {
    id: digest(Object.values(versions).sort().join(" ")),
    sources: preludes.map(({ name, source }) => [name, source]),
    preludes,
    versions,
  };
}

export const SKILL_NAMESPACE = "skill.";
