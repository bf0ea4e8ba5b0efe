import { digest } from "../../data/canonical.ts";
import { analyse } from "../../lisp/analyser/analyse.ts";
import type { Environment } from "../../lisp/analyser/context.ts";
import { canonicalName } from "../../lisp/analyser/names.ts";
import type { Node } from "../../lisp/analyser/nodes.ts";
import { SourceError } from "../../lisp/errors.ts";
import { type CollectionForm, type Form, headName } from "../../lisp/forms.ts";
import { symbolsIn } from "../../lisp/preludes/outline.ts";
import { read } from "../../lisp/reader.ts";
import { Reach } from "../../lisp/values/types.ts";
import type { PreludeSet } from "../../tools/preludes/prelude.ts";
import { spell, Unportable } from "./shape.ts";

/** A top-level definition, with its aliases written out. */
export interface Definition {
  name: string;
  form: CollectionForm;
  value: Node | undefined;
  /** The turn that made it, and the part of that turn's program up to the next form. */
  address: string;
  span: [from: number, to: number];
}

/** A function that an agent defined and went on to use. */
export interface Helper extends Definition {
  /** Absent when it cannot leave its mission, for the `obstacle` given. */
  shape?: string | undefined;
  obstacle?: string | undefined;
  /** The definitions that it depends on, each before those that use it. */
  needs: Definition[];
}

export interface Program {
  address: string;
  source: string;
}

const DEFINERS = ["def", "defn", "defn-"];
const ALIASERS = ["ns", "require", "use"];

/** A program that was kept can be read. What has changed since, in the language or a prelude, only makes it no helper. */
function unlessFaulty<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof SourceError) return undefined;
    throw error;
  }
}

function withoutAliases(form: Form, aliases: ReadonlyMap<string, string>): Form {
  if ("items" in form) return { ...form, items: form.items.map((item) => withoutAliases(item, aliases)) };
  if (form.kind !== "symbol" || !(aliases.has(form.name) || aliases.has(form.name.replace(/\/.+/, "/")))) return form;
  return { ...form, name: canonicalName(form.name, aliases) };
}

function helperOf(main: Definition, definitions: Map<string, Definition>): Helper {
  const numbers = new Map<string, number>();
  const needs: Definition[] = [];
  const global = (name: string): string => {
    if (name.includes("/")) return name;
    if (numbers.has(name)) return `#${numbers.get(name)}`;
    const definition = definitions.get(name);
    if (definition?.value?.kind !== "fn" && definition?.value?.kind !== "constant")
      throw new Unportable("It captures a value that its mission computed, and should take that as an argument.");
    numbers.set(name, numbers.size);
    const text = `{${spell(definition.value, global)}}`;
    if (definition !== main) needs.push(definition);
    return text;
  };
  try {
    return { ...main, shape: digest(global(main.name)), needs };
  } catch (error) {
    if (error instanceof Unportable) return { ...main, obstacle: error.message, needs: [] };
    throw error;
  }
}

function helpersOfLoop(programs: readonly Program[], library: PreludeSet | undefined): Helper[] {
  const forms = programs.flatMap(({ address, source }) =>
    (unlessFaulty(() => read(source)) ?? []).map((form, index, all) => {
      const named = DEFINERS.includes(headName(form) ?? "") ? (form as CollectionForm).items[1] : undefined;
      const span: Definition["span"] = [form.at, all[index + 1]?.at ?? source.length];
      return { form, address, span, name: named?.kind === "symbol" ? named.name : undefined };
    }),
  );
  const names = new Set(forms.map(({ name }) => name));
  const isExported = (qualified: string): boolean =>
    library?.preludes.some(({ name }) => qualified.startsWith(`${name}/`)) ?? false;
  let aliases: ReadonlyMap<string, string> = new Map();
  const analysed = (form: Form) => {
    const environment: Environment = {
      aliases,
      reachOfGlobal: (name) => (names.has(name) ? Reach.open : undefined),
      globalNames: () => [],
      exported: (name) => (isExported(name) ? { reach: Reach.open, mentionsGate: true } : undefined),
    };
    return unlessFaulty(() => analyse([form], environment).findings);
  };

  const definitions = new Map<string, Definition>();
  const used = new Set<string>();
  for (const { form, address, span, name } of forms) {
    if (ALIASERS.includes(headName(form) ?? "")) aliases = analysed(form)?.aliases ?? aliases;
    const value = name === undefined ? undefined : analysed(form)?.definitions.get(name)?.at(-1);
    if (value?.kind !== "fn") symbolsIn(form, used);
    if (name !== undefined)
      definitions.set(name, { name, form: withoutAliases(form, aliases) as CollectionForm, value, address, span });
  }
  for (const name of used) if (definitions.has(name)) symbolsIn((definitions.get(name) as Definition).form, used);
  return [...definitions.values()]
    .filter(({ name, value }) => value?.kind === "fn" && used.has(name))
    .map((definition) => helperOf(definition, definitions));
}

/** The helpers in the programs of a mission's turns that did not fail. Each agent's loop has a scope of its own. */
export function helpersIn(programs: readonly Program[], library: PreludeSet | undefined): Helper[] {
  const loops = new Map<string, Program[]>();
  for (const program of programs) {
    const loop = program.address.replace(/\d+$/, "");
    if (!loops.get(loop)?.push(program)) loops.set(loop, [program]);
  }
  return [...loops.values()]
    .filter((loop) => loop.some(({ source }) => source.includes("def")))
    .flatMap((loop) => helpersOfLoop(loop, library));
}
