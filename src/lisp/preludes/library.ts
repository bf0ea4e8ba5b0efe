import type { Environment, Exported } from "../analyser/context.ts";
import { compile, type Unit } from "../compiler/compile.ts";
import { SourceError } from "../errors.ts";
import { Reach } from "../values/types.ts";
import { type Outline, outlineOf } from "./outline.ts";

/** A set of preludes as it is sent to a sandbox. `id` is a hash of them all. */
export interface LibrarySources {
  id: string;
  sources: [name: string, source: string][];
}

export interface Compiled {
  outline: Outline;
  unit: Unit;
}

export function splitName(qualified: string): [namespace: string, name: string] | undefined {
  const slash = qualified.indexOf("/");
  return slash > 0 ? [qualified.slice(0, slash), qualified.slice(slash + 1)] : undefined;
}

/** Preludes as code, each compiled when a program first names it. It holds no state, so every scope can share it. */
export class Library {
  readonly id: string;
  private readonly sources: ReadonlyMap<string, string>;
  private readonly outlines = new Map<string, Outline>();
  private readonly units = new Map<string, Compiled>();
  /** Those being compiled, outermost first. */
  private readonly compiling: string[] = [];
  /** The first that failed to compile, which may be one that another uses. */
  faulty: string | undefined;

  constructor({ id, sources }: LibrarySources) {
    this.id = id;
    this.sources = new Map(sources);
  }

  private outline(namespace: string): Outline | undefined {
    const source = this.sources.get(namespace);
    if (source !== undefined && !this.outlines.has(namespace)) this.outlines.set(namespace, outlineOf(source));
    return this.outlines.get(namespace);
  }

  compiled(namespace: string): Compiled {
    let compiled = this.units.get(namespace);
    if (compiled) return compiled;
    const environment: Environment = {
      aliases: new Map(),
      foreign: true,
      reachOfGlobal: () => undefined,
      globalNames: () => this.names(),
      exported: (name) => this.exported(name),
    };
    this.compiling.push(namespace);
    try {
      const unit = compile(this.sources.get(namespace) as string, environment, false);
      compiled = { outline: this.outline(namespace) as Outline, unit };
    } catch (error) {
      this.faulty ??= namespace;
      throw error;
    } finally {
      this.compiling.pop();
    }
    this.units.set(namespace, compiled);
    return compiled;
  }

  exported(qualified: string, visible?: readonly string[]): Exported | undefined {
    const [namespace, name] = splitName(qualified) ?? [];
    if (namespace === undefined || (visible && !visible.includes(namespace))) return undefined;
    const definition = this.outline(namespace)?.definitions.find((other) => other.name === name);
    if (definition && namespace === this.compiling.at(-1)) return { reach: Reach.open, mentionsGate: false };
    if (!definition || definition.visibility === "private") return undefined;
    if (this.compiling.includes(namespace)) {
      const cycle = [...this.compiling, namespace].join(" → ");
      throw new SourceError("syntax-error", `Preludes cannot use each other in a circle: ${cycle}.`, 0);
    }
    const { reaches, mentionsGate } = this.compiled(namespace).unit;
    return { reach: reaches.get(definition.name) ?? Reach.open, mentionsGate };
  }

  *names(visible: Iterable<string> = this.sources.keys()): Iterable<string> {
    for (const namespace of visible) {
      for (const { name, visibility } of this.outline(namespace)?.definitions ?? [])
        if (visibility !== "private") yield `${namespace}/${name}`;
    }
  }
}
