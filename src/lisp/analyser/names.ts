import { didYouMean } from "../../data/suggest.ts";
import type { Builtin } from "../builtin.ts";
import { CORE } from "../forms.ts";
import { builtins } from "../library/index.ts";
import { effectMacros } from "./effect-macros.ts";
import { hintFor } from "./hints.ts";
import { type Macro, macros } from "./macros.ts";
import { scalarMacros } from "./scalar-macros.ts";
import { typeMacros } from "./type-macros.ts";

export const macrosByName: ReadonlyMap<string, Macro> = new Map(
  [...macros, ...typeMacros, ...effectMacros, ...scalarMacros].map((macro) => [macro.name, macro]),
);

/** Models use these without a `require`. A program's own aliases come first. */
const USUAL_ALIASES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    core: "clojure.core",
    regex: "clojure.core",
    str: "clojure.string",
    string: "clojure.string",
    set: "clojure.set",
    walk: "clojure.walk",
    math: "clojure.math",
    edn: "clojure.edn",
  }),
);

const JAVA_PACKAGE = /^(?:java|clojure\.lang)\.(?:[a-z]+\.)*(?=[A-Z])/;

/** A Java class goes by its simple name. */
export const withoutPackage = (name: string): string => name.replace(JAVA_PACKAGE, "");

/** `aliases` maps a namespace alias (with its slash) or a referred name to what it stands for. */
export function canonicalName(name: string, aliases: ReadonlyMap<string, string>): string {
  const slash = name.indexOf("/");
  if (slash <= 0) return withoutPackage(aliases.get(name) ?? name);
  const prefix = name.slice(0, slash);
  const namespace = `${aliases.get(`${prefix}/`) ?? USUAL_ALIASES.get(prefix) ?? withoutPackage(prefix)}/`;
  return (namespace === CORE ? "" : namespace) + name.slice(slash + 1);
}

export const findBuiltin = (canonical: string): Builtin | undefined => builtins.get(canonical);

export function unknownName(name: string, canonical: string, own: Iterable<string>): string {
  const hint = hintFor(canonical);
  if (hint) return `There is no ${name.slice(0, 80)} here. ${hint}`;
  const known = [...own, ...builtins.keys(), ...macrosByName.keys()].filter((other) => !/^(internal\/| )/.test(other));
  const bare = (full: string): string => full.slice(full.indexOf("/") + 1);
  const elsewhere = known.find((other) => bare(other) === bare(canonical));
  return `Unable to resolve ${name.slice(0, 80)}.${elsewhere ? ` Did you mean ${elsewhere}?` : didYouMean(canonical, known)}`;
}
