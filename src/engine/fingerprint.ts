import { digest } from "../data/canonical.ts";
import type { RequestBody } from "../ledger/entries.ts";
import { ANY, signatureText } from "../lisp/signatures/type.ts";
import type { Agent } from "../tools/agent.ts";
import type { Callable, Grants } from "../tools/grants.ts";
import { SKILL_NAMESPACE } from "../tools/preludes/prelude.ts";
import type { Host } from "./host.ts";

/** A short hash of each thing that a mission depends on, by its kind and name: `tool refund`, `agent clerk`, `prelude crm`. */
export type Fingerprint = Record<string, string>;

type Provisions = Pick<Host, "grants">;

const HASH_LENGTH = 8;
const hashes = new WeakMap<Callable, string>();

/** Prompts, descriptions and the bodies of tools are left out, so that they can be mended under a waiting mission. */
function hashOf(callable: Callable): string {
  let hash = hashes.get(callable);
  if (hash !== undefined) return hash;
  const { input, output } = callable.signature;
  const conduct =
    callable.kind === "agent"
      ? [callable.program ?? null]
      : [callable.spec.effect === "read", typeof callable.spec.once === "object", callable.spec.once === true];
  // A result that is not held to its type cannot fail a mission by changing, and such types can be vast.
  hash = digest(JSON.stringify([signatureText(input.type, output.advisory ? ANY : output.type), conduct])).slice(
    0,
    HASH_LENGTH,
  );
  hashes.set(callable, hash);
  return hash;
}

/** Adds the named callables, and whatever the agents among them may call. */
function addReachable(found: Fingerprint, grants: Grants, names: readonly string[]): void {
  const narrowed = grants.narrow({ tools: names });
  if ("missing" in narrowed) return;
  for (const [name, callable] of narrowed.callables) {
    const part = `${callable.kind} ${name}`;
    if (part in found) continue;
    found[part] = hashOf(callable);
    if (callable.kind === "agent") addReachable(found, grants, callable.tools);
  }
}

const ofRegistered = new WeakMap<Grants, Map<string, Fingerprint>>();

/** What this job uses of this host. A bare program uses the tools that it names. */
export function fingerprintOf({ grants }: Provisions, job: { agent: string } | RequestBody): Fingerprint {
  if ("program" in job || ("definition" in job && job.definition) || !grants.callables.has(job.agent))
    return usedBy(job, grants);
  const known = ofRegistered.get(grants) ?? new Map<string, Fingerprint>();
  if (!known.has(job.agent)) ofRegistered.set(grants, known.set(job.agent, usedBy(job, grants)));
  return known.get(job.agent) as Fingerprint;
}

function usedBy(job: { agent: string } | RequestBody, grants: Grants): Fingerprint {
  const found: Fingerprint = {};
  if ("program" in job) {
    const named = new Set(job.program.replaceAll("-", "_").match(/(?<=tool\/)[^\s()[\]{}",]+/g));
    addReachable(
      found,
      grants,
      [...grants.callables.keys()].filter((name) => named.has(name.replaceAll("-", "_"))),
    );
  } else {
    const definition = "definition" in job ? (job.definition as unknown as Agent | undefined) : undefined;
    addReachable(found, grants, definition?.tools ?? [job.agent]);
  }
  const registered = "agent" in job ? grants.callables.get(job.agent) : undefined;
  const visible = registered?.kind === "agent" ? registered.preludes : undefined;
  for (const [name, hash] of Object.entries(grants.library?.versions ?? {})) {
    const isUsed = "program" in job ? job.program.includes(name) : (visible?.includes(name) ?? true);
    // Skills come and go, and a mission that has begun takes its own versions from the store.
    if (isUsed && !name.startsWith(SKILL_NAMESPACE)) found[`prelude ${name}`] = hash.slice(0, HASH_LENGTH);
  }
  return found;
}

/** How this host differs from a fingerprint, in words. Having more than the mission needs is no difference. */
export function differences({ grants }: Provisions, fingerprint: Fingerprint): string[] {
  return Object.entries(fingerprint).flatMap(([part, hash]) => {
    const name = part.slice(part.indexOf(" ") + 1);
    const callable = grants.callables.get(name);
    const prelude = part.startsWith("prelude ") ? grants.library?.versions[name]?.slice(0, HASH_LENGTH) : undefined;
    const own = callable && part.startsWith(callable.kind) ? hashOf(callable) : prelude;
    return own === hash ? [] : [`the ${part} ${own === undefined ? "is missing" : "has changed"}`];
  });
}
