import type { Grants } from "../grants.ts";
import type { PreludeSet, PreludeSpec } from "./prelude.ts";

/** The compiler is loaded into the host only when there are preludes to check. */
export async function loadPreludes(
  specs: readonly PreludeSpec[] = [],
  grants?: Grants,
): Promise<PreludeSet | undefined> {
  if (!Array.isArray(specs)) throw new TypeError("preludes is a list of paths or { source } objects.");
  return specs.length === 0 ? undefined : (await import("./load.ts")).load(specs, grants);
}
