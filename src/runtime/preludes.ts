import { didYouMean } from "../data/suggest.ts";
import type { Host } from "../missions/frame.ts";
import type { PreludeSpec } from "../preludes/prelude.ts";
import { loadPreludes } from "../preludes/store.ts";

/** Checks these preludes and makes them the ones that new missions begin with. On a fault, nothing changes. */
export async function usePreludes(host: Host, specs: readonly PreludeSpec[] | undefined): Promise<void> {
  const library = await loadPreludes(specs, host.grants);
  const names = Object.keys(library?.versions ?? {});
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
