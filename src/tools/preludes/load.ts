import { readFile } from "node:fs/promises";
import { digest } from "../../data/canonical.ts";
import { canonicalName } from "../../lisp/analyser/names.ts";
import { SourceError } from "../../lisp/errors.ts";
import { headName, malformed } from "../../lisp/forms.ts";
import { builtins } from "../../lisp/library/index.ts";
import { Library } from "../../lisp/preludes/library.ts";
import { outlineOf } from "../../lisp/preludes/outline.ts";
import { positionOf, read } from "../../lisp/reader.ts";
import type { Grants } from "../grants.ts";
import { type Prelude, type PreludeSet, type PreludeSpec, setOf } from "./prelude.ts";
import { PreludeError } from "./prelude-error.ts";

/** One namespace of a file, which begins at `offset` of its `text`. */
interface Part {
  file: string;
  text: string;
  offset: number;
  source: string;
}

function faultAt({ file, text, offset }: Omit<Part, "source">, message: string, at = 0): PreludeError {
  const { line, column } = positionOf(text, offset + at);
  return new PreludeError(`${file}:${line}:${column}: ${message}`);
}

function placed<T>(part: Omit<Part, "source">, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof SourceError ? faultAt(part, error.message, error.offset) : error;
  }
}

async function partsOf(spec: PreludeSpec, index: number): Promise<Part[]> {
  if (typeof spec !== "string" && typeof spec?.source !== "string")
    throw new TypeError(`preludes[${index}] must be a path or { source }.`);
  const file = typeof spec === "string" ? spec : (spec.file ?? `preludes[${index}]`);
  const written = typeof spec === "string" ? new TextDecoder().decode(await readFile(spec)) : spec.source;
  // A checkout on Windows has the same preludes as one elsewhere, so it must have the same hashes.
  const text = written.replaceAll("\r\n", "\n");
  const forms = placed({ file, text, offset: 0 }, () => read(text));
  const starts = [0, ...forms.slice(1).flatMap((form) => (headName(form) === "ns" ? form.at : []))];
  return starts.map((offset, part) => ({ file, text, offset, source: text.slice(offset, starts[part + 1]) }));
}

const RESERVED = ["tool", "data", "user", "budget", "mcp", "ptc.core", "clojure.core"];

function isReserved(name: string): boolean {
  const isAlias = canonicalName(`${name}/x`, new Map()) !== `${name}/x`;
  return isAlias || RESERVED.includes(name) || [...builtins.keys()].some((other) => other.startsWith(`${name}/`));
}

function compileAll(library: Library, preludes: readonly Prelude[], parts: Map<string, Part>): void {
  for (const { name } of preludes) {
    try {
      library.compiled(name);
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      throw faultAt(parts.get(library.faulty ?? name) as Part, error.message, error.offset);
    }
  }
}

function requireTools({ name, requires, source }: Prelude, part: Part, library: Library, grants: Grants): void {
  const needed = [...requires, ...library.compiled(name).unit.tools.map((tool) => tool.name)];
  const missing = needed.find((tool) => "missing" in grants.narrow({ tools: [tool] }));
  if (missing === undefined) return;
  const at = source.indexOf(requires.includes(missing) ? ":requires" : `tool/${missing}`);
  throw faultAt(part, `${name} needs a tool that the runtime lacks. ${grants.refusal(missing)}`, at);
}

/** Reads and compiles preludes, and runs none of them. With `grants`, every tool that they need must be among those. */
export async function load(specs: readonly PreludeSpec[], grants?: Grants): Promise<PreludeSet> {
  const parts = new Map<Prelude, Part>();
  for (const part of (await Promise.all(specs.map(partsOf))).flat()) {
    placed(part, () => {
      const outline = outlineOf(part.source);
      const { name, tenant } = outline;
      const header = read(part.source)[0];
      if (isReserved(name) || name.includes("/")) malformed(header, `The namespace ${name} is reserved.`);
      for (const [other, { file }] of parts) {
        const areSeenTogether = (other.tenant ?? tenant) === (tenant ?? other.tenant);
        if (other.name === name && areSeenTogether)
          malformed(header, `The namespace ${name} is also defined in ${file}.`);
      }
      parts.set({ ...outline, source: part.source, hash: digest(part.source) }, part);
    });
  }
  const preludes = [...parts.keys()];
  // Two tenants may each have a namespace of one name, so each tenant's are compiled apart.
  for (const tenant of new Set(preludes.map((prelude) => prelude.tenant))) {
    const seen = preludes.filter((prelude) => (prelude.tenant ?? tenant) === tenant);
    const own = seen.filter((prelude) => prelude.tenant === tenant);
    const library = new Library(setOf(seen));
    compileAll(library, own, new Map(seen.map((prelude) => [prelude.name, parts.get(prelude) as Part])));
    if (grants) for (const prelude of own) requireTools(prelude, parts.get(prelude) as Part, library, grants);
  }
  return setOf(preludes);
}
