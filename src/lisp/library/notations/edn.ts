import { define } from "../../builtin.ts";
import { raise, SourceError } from "../../errors.ts";
import { CORE, type Form, literal, quoted } from "../../forms.ts";
import { allocate } from "../../machine.ts";
import { read } from "../../reader.ts";
import type { Value } from "../../values/types.ts";
import { chance } from "../chance.ts";
import { arithmetic } from "../numeric/arithmetic.ts";
import { decimalFunctions } from "../numeric/decimals.ts";
import { asString } from "../operands.ts";
import { regexes } from "../text/regexes.ts";
import { legacyDates } from "../time/legacy.ts";

/** The reader writes 1.5M, 1/2, #"a", #uuid and #inst as calls of these, which data must hold as values. */
const LITERALS = new Set(["bigdec", "/", "re-pattern", "parse-uuid", "Date."]);
const makers = new Map(
  [...decimalFunctions, ...arithmetic, ...regexes, ...chance, ...legacyDates]
    .filter(({ name }) => LITERALS.has(name))
    .map((builtin) => [CORE + builtin.name, builtin]),
);

function withLiterals(form: Form): Form {
  if (!("items" in form)) return form;
  const [head, ...args] = form.items;
  // A head that was written in the text starts after its list does; one that the reader made up does not.
  const maker = head?.kind === "symbol" && head.at === form.at && makers.get(head.name.replace("java.util.", ""));
  return maker
    ? literal(maker.run(...args.map(quoted)) as Value, form.at)
    : { ...form, items: form.items.map(withLiterals) };
}

function readString(first: Value, second?: Value): Value {
  const s = second === undefined ? first : second;
  if (s === null) return null;
  allocate(asString(s).length * 32);
  try {
    const [form] = read(asString(s));
    return form ? quoted(withLiterals(form)) : null;
  } catch (error) {
    if (error instanceof SourceError) return raise("RuntimeException", error.message);
    throw error;
  }
}

export const edn = [
  define(
    "clojure.edn/read-string",
    "[s] [options s]",
    "The first form in the text, as data. Nothing is run.",
    readString,
    { aliases: ["read-string"] },
  ),
];
