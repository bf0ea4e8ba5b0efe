import { didYouMean } from "../data/suggest.ts";
import type { Agent } from "./agent.ts";
import { type PreludeSet, setOf } from "./preludes/prelude.ts";
import type { Tool } from "./tool.ts";

export type Callable = Tool | Agent;

export interface Granted {
  /** As registered, however the program spelled it. */
  name: string;
  callable: Callable;
}

/** What an agent asks for. A list that is left out means all that its caller has. */
export type Wanted = Pick<Agent, "tools" | "models" | "preludes">;

/** Every program can ask a model. Naming this among an agent's tools only makes its prompt say so. */
export const LLM_QUERY = "llm-query";

const NO_UPSTREAMS: ReadonlyMap<string, undefined> = new Map();

/** Likewise for `wait/sleep` and its kin, unless a tool has this name. */
export const WAIT = "wait";

const folded = (name: string): string => name.replaceAll("-", "_").replaceAll("/", ".");

const within = (wanted: readonly string[] | undefined, had: readonly string[] | undefined) =>
  wanted && had ? wanted.filter((name) => had.includes(name)) : (wanted ?? had);

const formerNamesOf = (callable: Callable | undefined): readonly string[] =>
  (callable?.kind === "tool" && callable.spec.formerly) || [];

/** Each earlier name of a tool, with its present one. A name's writes can belong to only one tool. */
function renamesIn(callables: ReadonlyMap<string, Callable>): Map<string, string> {
  const renames = new Map<string, string>();
  for (const [name, callable] of callables) {
    for (const former of formerNamesOf(callable)) {
      if (callables.has(former))
        throw new TypeError(`${name} cannot be formerly ${former}: that name is still in use.`);
      if ((renames.get(former) ?? name) !== name)
        throw new TypeError(`${renames.get(former)} and ${name} cannot both be formerly ${former}.`);
      renames.set(former, name);
    }
  }
  return renames;
}

/** What a program may use. An agent that a program makes can only narrow its maker's grants. */
export class Grants {
  readonly callables: ReadonlyMap<string, Callable>;
  /** The aliases that it may name. Undefined means every one. */
  readonly models: readonly string[] | undefined;
  /** The preludes that it sees. Undefined means every one. */
  readonly preludes: readonly string[] | undefined;
  readonly library: PreludeSet | undefined;
  /** Those that these were narrowed from, against which a registered agent's names resolve. */
  readonly runtime: Grants;
  /** The upstreams that these draw on, each with why it has not listed its tools, if it has not. */
  readonly upstreams: ReadonlyMap<string, string | undefined>;
  private readonly renames: ReadonlyMap<string, string>;
  private spellings: Map<string, string> | undefined;
  private readonly narrowed = new WeakMap<Wanted, Grants>();
  private byTenant: Map<string | undefined, Grants> | undefined;
  private reached: Set<string> | undefined;

  constructor(
    callables: ReadonlyMap<string, Callable>,
    more: Partial<Pick<Grants, "models" | "preludes" | "library" | "runtime" | "upstreams">> = {},
  ) {
    this.callables = callables;
    this.models = more.models;
    this.preludes = more.preludes;
    this.library = more.library;
    this.runtime = more.runtime ?? this;
    this.upstreams = more.upstreams ?? NO_UPSTREAMS;
    this.renames = more.runtime?.renames ?? renamesIn(callables);
  }

  /** A runtime's grants with other preludes: new ones for the host, or earlier ones for a mission. */
  withLibrary(library: PreludeSet | undefined): Grants {
    return library === this.library ? this : new Grants(this.callables, { library, upstreams: this.upstreams });
  }

  /** The same, less the aliases that another may not name. */
  withModelsOf({ models }: Grants): Grants {
    const { callables, preludes, library, runtime, upstreams } = this;
    return models
      ? new Grants(callables, { models: within(this.models, models), preludes, library, runtime, upstreams })
      : this;
  }

  /** A runtime's grants without the preludes that belong to other tenants. */
  forTenant(tenant: string | undefined): Grants {
    const all = this.library?.preludes;
    if (!all?.some((prelude) => prelude.tenant !== undefined)) return this;
    // Tenants that have none of their own share one entry, so there are no more entries than preludes.
    const owner = all.some((prelude) => prelude.tenant === tenant) ? tenant : undefined;
    this.byTenant ??= new Map();
    const grants =
      this.byTenant.get(owner) ?? this.withLibrary(setOf(all.filter((prelude) => (prelude.tenant ?? owner) === owner)));
    this.byTenant.set(owner, grants);
    return grants;
  }

  get hasRenames(): boolean {
    return this.renames.size > 0;
  }

  /** What the tool that was registered under this name is called now. */
  currentName(name: string): string {
    return this.renames.get(name) ?? name;
  }

  formerNames(name: string): readonly string[] {
    return formerNamesOf(this.callables.get(name));
  }

  /**
   * `get-user` finds `get_user`, unless both exist, and `crm/get-user` finds `crm.get_user`. A tool's earlier names find
   * it too, since stored programs use them.
   */
  find(name: string): Granted | undefined {
    const current = this.currentName(name);
    const registered = this.callables.has(current) ? current : this.respelled(name);
    return registered === undefined
      ? undefined
      : { name: registered, callable: this.callables.get(registered) as Callable };
  }

  private respelled(name: string): string | undefined {
    this.spellings ??= new Map(
      [...this.callables.keys(), ...this.renames.keys()]
        .filter((other) => this.callables.has(this.currentName(other)))
        .reverse()
        .map((other) => [folded(other), this.currentName(other)]),
    );
    return this.spellings.get(folded(name));
  }

  /** Whether two programs that use these names call the same thing. */
  isSame(name: string, other: string): boolean {
    return name === other || (this.hasRenames && (this.find(name)?.name ?? name) === (this.find(other)?.name ?? other));
  }

  /** The upstream that a tool of this name would belong to. */
  upstreamOf(name: string): string | undefined {
    return [...this.upstreams.keys()].find((server) => folded(name).startsWith(`${folded(server)}.`));
  }

  /** Why it cannot be known yet whether there is a tool of this name. */
  outageOf(name: string): string | undefined {
    return this.upstreams.get(this.upstreamOf(name) ?? "");
  }

  refusal(name: string): string {
    const names = [...this.callables.keys()];
    const offer =
      names.length <= 20 ? ` You can call: ${names.join(", ") || "none"}.` : ' Search with (apropos "words").';
    return `There is no tool ${name.slice(0, 80)} here.${didYouMean(name, names) || offer}`;
  }

  /** A tool's name that ends in `*` takes every name that starts as it does. */
  narrow(wanted: Wanted): Grants | { missing: string } {
    const known = this.narrowed.get(wanted);
    if (known) return known;
    const kept = new Map<string, Callable>();
    for (const name of wanted.tools) {
      if (name.endsWith("*")) {
        for (const [other, callable] of this.callables)
          if (other.startsWith(name.slice(0, -1))) kept.set(other, callable);
        continue;
      }
      const granted = this.find(name);
      if (granted) kept.set(granted.name, granted.callable);
      else if (name !== LLM_QUERY && name !== WAIT && this.outageOf(name) === undefined) return { missing: name };
    }
    const drawsOn = (server: string): boolean =>
      wanted.tools.some(
        (name) => this.upstreamOf(name) === server || (name.endsWith("*") && server.startsWith(name.slice(0, -1))),
      );
    const grants = new Grants(kept, {
      models: within(wanted.models, this.models),
      preludes: within(wanted.preludes, this.preludes),
      library: this.library,
      runtime: this.runtime,
      upstreams: new Map([...this.upstreams].filter(([server]) => drawsOn(server))),
    });
    this.narrowed.set(wanted, grants);
    return grants;
  }

  /** Whether this is one of these callables, or one that a registered agent among them can come to call. */
  reaches(name: string): boolean {
    if (!this.reached) {
      this.reached = new Set(this.callables.keys());
      for (const reached of this.reached) {
        const callable = this.runtime.callables.get(reached);
        const own = callable?.kind === "agent" ? this.runtime.narrow(callable) : undefined;
        if (own instanceof Grants) for (const other of own.callables.keys()) this.reached.add(other);
      }
    }
    return this.reached.has(this.currentName(name));
  }
}
