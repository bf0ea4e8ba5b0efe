import { digest } from "../data/canonical.ts";
import type { RequestBody } from "../ledger/entries.ts";
import type { MissionRecord } from "../ledger/missions.ts";
import { earlierParams, optionalFields } from "../lisp/signatures/earlier.ts";
import { ANY, type Field, type ObjectType, signatureText } from "../lisp/signatures/type.ts";
import type { Agent } from "../tools/agent.ts";
import type { Callable, Grants } from "../tools/grants.ts";
import { SKILL_NAMESPACE } from "../tools/preludes/prelude.ts";
import type { Host } from "./host.ts";

/** A short hash of each thing that a mission depends on, by its kind and name: `tool refund`, `agent clerk`, `prelude crm`. */
export type Fingerprint = Record<string, string>;

type Provisions = Pick<Host, "grants">;

const HASH_LENGTH = 8;
const MOST_EARLIER_PROGRAMS = 256;
/** Enough for any change to twelve optional fields, and for three new ones among 28. */
const MOST_TRIED = 5000;
const CALLED_TOOL = /(?<=tool\/)[^\s()[\]{}",]+/g;
const hashes = new WeakMap<Callable, string>();

const conductOf = (callable: Callable): unknown[] =>
  callable.kind === "agent"
    ? [callable.program ?? null]
    : [callable.spec.effect === "read", typeof callable.spec.once === "object", callable.spec.once === true];

/** Marks the hash of an upstream's tool. Those of 0.2.0 lack it, and cover a signature that is no longer computed. */
const UPSTREAM_MARK = "~";

/** Prompts, descriptions and the bodies of tools are left out, so that they can be mended under a waiting mission. */
function computedHash(callable: Callable, params = callable.signature.input.type): string {
  const { output } = callable.signature;
  const conduct = conductOf(callable);
  // A result that is not held to its type cannot fail a mission by changing, and such types can be vast.
  const signature = signatureText(params, output.advisory ? ANY : output.type);
  return digest(JSON.stringify([signature, conduct])).slice(0, HASH_LENGTH);
}

/** An upstream changes its schemas when it likes, and no worker could be kept that still has the old ones. */
function hashOf(name: string, callable: Callable, grants: Grants): string {
  if (callable.kind === "tool" && grants.upstreamOf(name))
    return UPSTREAM_MARK + conductOf(callable).map(Number).join("");
  if (!hashes.has(callable)) hashes.set(callable, computedHash(callable));
  return hashes.get(callable) as string;
}

/** The callable as it is, and a workflow as it was while its program called its tools by their earlier names. */
function earlierForms(callable: Callable, grants: Grants): Callable[] {
  if (callable.kind !== "agent" || callable.program === undefined) return [callable];
  let programs = [callable.program];
  for (const called of new Set(callable.program.match(CALLED_TOOL))) {
    const formerly = grants.formerNames(grants.find(called)?.name ?? called);
    const names = [...new Set([called, ...formerly, ...formerly.map((name) => name.replaceAll("_", "-"))])];
    programs = programs
      .flatMap((program) => names.map((name) => program.replace(CALLED_TOOL, (one) => (one === called ? name : one))))
      .slice(0, MOST_EARLIER_PROGRAMS);
  }
  return programs.map((program) => ({ ...callable, program }));
}

/**
 * An agent's schema can fill in a new field within a parameter, or stop dropping it. A program that passes that
 * parameter on would then ask for other writes than it has made.
 */
function addableTo({ kind, signature: { input } }: Callable): Field[] {
  const { type, schema } = input;
  return kind === "agent" && schema ? type.fields.filter(({ optional }) => optional) : optionalFields(type);
}

function search(callable: Callable, hash: string, grants: Grants): ObjectType | undefined {
  const forms = earlierForms(callable, grants);
  let tried = 0;
  for (const params of earlierParams(callable.signature.input.type, addableTo(callable))) {
    if (forms.some((form) => computedHash(form, params) === hash)) return params;
    tried += forms.length;
    if (tried >= MOST_TRIED) break;
  }
  return undefined;
}

const searched = new WeakMap<Callable, Map<string, ObjectType | undefined>>();

/**
 * The parameters that a callable had under this hash, if it has only gained optional ones since. A stored hash does not
 * say what it was made from, so each signature that this one could have grown from is tried, once for each hash.
 */
function paramsUnder(hash: string, callable: Callable, grants: Grants): ObjectType | undefined {
  const known = searched.get(callable) ?? new Map<string, ObjectType | undefined>();
  if (!known.has(hash)) searched.set(callable, known.set(hash, search(callable, hash, grants)));
  return known.get(hash);
}

/** Adds the named callables, and whatever the agents among them may call. */
function addReachable(found: Fingerprint, grants: Grants, names: readonly string[]): void {
  const narrowed = grants.narrow({ tools: names });
  if ("missing" in narrowed) return;
  for (const [name, callable] of narrowed.callables) {
    const part = `${callable.kind} ${name}`;
    if (part in found) continue;
    found[part] = hashOf(name, callable, grants);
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
    const named = new Set(job.program.replaceAll("-", "_").match(CALLED_TOOL));
    addReachable(
      found,
      grants,
      [...grants.callables.keys()].filter((name) =>
        [name, ...grants.formerNames(name)].some((one) => named.has(one.replaceAll("-", "_"))),
      ),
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

const nameIn = (part: string): string => part.slice(part.indexOf(" ") + 1);

/** How this host differs from a fingerprint, in words. Having more than the mission needs is no difference. */
export function differences({ grants }: Provisions, fingerprint: Fingerprint): string[] {
  return Object.entries(fingerprint).flatMap(([part, hash]) => {
    const name = nameIn(part);
    const callable = grants.callables.get(grants.currentName(name));
    const isUnknowable = callable ? grants.upstreamOf(name) && !hash.startsWith(UPSTREAM_MARK) : grants.outageOf(name);
    if (isUnknowable && part.startsWith("tool ")) return [];
    const prelude = part.startsWith("prelude ") ? grants.library?.versions[name]?.slice(0, HASH_LENGTH) : undefined;
    const own = callable && part.startsWith(callable.kind) ? hashOf(name, callable, grants) : prelude;
    const fits = own === hash || (own !== undefined && callable !== undefined && paramsUnder(hash, callable, grants));
    return fits ? [] : [`the ${part} ${own === undefined ? "is missing" : "has changed"}`];
  });
}

/**
 * The record as this host takes it. The mission may now use the optional arguments that have been added, so a host that
 * lacks them no longer fits it.
 */
export function withAddedArguments(record: MissionRecord, { grants }: Provisions): MissionRecord {
  let taken = record;
  for (const [part, hash] of Object.entries(record.fingerprint ?? {})) {
    const name = grants.currentName(nameIn(part));
    const callable = grants.callables.get(name);
    if (!callable || !part.startsWith(callable.kind) || grants.upstreamOf(name)) continue;
    const own = hashOf(name, callable, grants);
    const params = callable.signature.input.type;
    const before = own === hash ? undefined : paramsUnder(hash, callable, grants);
    if (!before || computedHash(callable, before) === own) continue;
    taken = { ...taken, fingerprint: { ...taken.fingerprint, [part]: own } };
    if (callable.kind !== "agent") continue;
    const added = params.fields
      .map((field) => field.name)
      .filter((one) => !before.fields.some((old) => old.name === one));
    taken.addedParams = { ...taken.addedParams, [part]: [...(taken.addedParams?.[part] ?? []), ...added] };
  }
  return taken;
}
