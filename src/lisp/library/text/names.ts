import { define } from "../../builtin.ts";
import { wrongType } from "../../errors.ts";
import { allocate } from "../../machine.ts";
import { Keyword, look, Sym, type Value } from "../../values/types.ts";
import { asString } from "../operands.ts";

const isNamed = (x: Value): x is Keyword | Sym => look(x) instanceof Keyword || x instanceof Sym;
const slashIn = (name: string): number => (name === "/" ? -1 : name.indexOf("/"));

function namespaceOf(x: Value): string | null {
  if (!isNamed(x)) return wrongType("a keyword or a symbol", x);
  return slashIn(x.name) < 0 ? null : x.name.slice(0, slashIn(x.name));
}

function nameOf(x: Value): string {
  if (typeof x === "string") return x;
  return isNamed(x) ? x.name.slice(slashIn(x.name) + 1) : wrongType("a keyword, a symbol or a string", x);
}

function fullName(first: Value, second?: Value): string {
  if (second === undefined) return isNamed(first) ? first.name : asString(first);
  const name = first === null ? asString(second) : `${asString(first)}/${asString(second)}`;
  allocate(name.length, 64);
  return name;
}

const KINDS: [string, (x: Value) => boolean][] = [
  ["keyword", (x) => look(x) instanceof Keyword],
  ["symbol", (x) => look(x) instanceof Sym],
  ["ident", isNamed],
];

export const names = [
  define("name", "[x]", "The name of a keyword or symbol, without its namespace. A string is its own name.", nameOf),
  define("namespace", "[x]", "The namespace of a keyword or symbol, or nil.", namespaceOf),
  define("keyword", "[name] [namespace name]", "The keyword with this name.", (first: Value, second?: Value) =>
    second === undefined && typeof first !== "string" && !isNamed(first) ? null : new Keyword(fullName(first, second)),
  ),
  define(
    "symbol",
    "[name] [namespace name]",
    "The symbol with this name.",
    (first: Value, second?: Value) => new Sym(fullName(first, second)),
  ),
  ...KINDS.flatMap(([kind, is]) => {
    const what = kind === "ident" ? "keyword or symbol" : kind;
    return [
      define(`${kind}?`, "[x]", `Whether x is a ${what}.`, is),
      define(
        `simple-${kind}?`,
        "[x]",
        `Whether x is a ${what} without a namespace.`,
        (x: Value) => is(x) && namespaceOf(x) === null,
      ),
      define(
        `qualified-${kind}?`,
        "[x]",
        `Whether x is a ${what} with a namespace.`,
        (x: Value) => is(x) && namespaceOf(x) !== null,
      ),
    ];
  }),
];
