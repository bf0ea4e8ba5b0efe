import {
  CORE,
  type CollectionForm,
  type Form,
  formSource,
  headName,
  isSymbol,
  isText,
  list,
  literal,
  pairs,
  quoted,
  symbol,
} from "../../lisp/forms.ts";
import type { Definition, Helper } from "./helpers.ts";

const WIDTH = 100;
/** These keep their first operand on their first line, and indent the rest as a body. */
const HAS_BODY = /^(defn?-?|fn|let|letfn|loop|for|doseq|dotimes|case|try|catch|(if|when)(-let|-some|-not)?)$/;
const BINDS = /^(let|loop|for|doseq|(if|when)-(let|some))$/;

/** The form on one line, with what the reader expanded written short again. */
function flat(form: Form): string {
  if (!("items" in form)) return formSource(form);
  const [head, first, second] = form.items;
  if (isSymbol(head, `${CORE}fn`) && form.items.length === 3) {
    // `#(…)` takes as many arguments as its body names.
    return `#${flat(second)}`.replace(/"(?:[^"\\]|\\.)*"|%1(?![\w-])/gs, (text) =>
      text === "%1" && "items" in first && first.items.length === 1 ? "%" : text,
    );
  }
  if (isSymbol(head, `${CORE}re-pattern`) && isText(first)) return `#"${quoted(first)}"`;
  const empty = formSource({ ...form, items: [] });
  return empty.slice(0, -1) + form.items.map(flat).join(" ") + empty.slice(-1);
}

function inPairs(items: Form[], column: number): string[] {
  const lines = pairs(items).map(([key, value]) => `${flat(key)} ${laidOut(value, column + flat(key).length + 1)}`);
  return items.length % 2 === 0 ? lines : [...lines, laidOut(items.at(-1) as Form, column)];
}

/** The form as it would be typed, beginning at `column`. */
function laidOut(form: Form, column: number, isPaired = form.kind === "map"): string {
  const line = flat(form);
  if (
    !("items" in form) ||
    (column + line.length <= WIDTH && !/^defn/.test(headName(form) ?? "")) ||
    line.startsWith('#"')
  )
    return line;
  const stacked = (lines: string[], at: number): string => lines.join(`\n${" ".repeat(at)}`);
  const each = (forms: Form[], at: number): string[] => forms.map((item) => laidOut(item, at));
  const [head, first, ...rest] = form.items;
  const name = headName(form);
  if (name === undefined || !first) {
    const empty = formSource({ ...form, items: [] });
    const at = column + empty.length - 1;
    return (
      empty.slice(0, -1) + stacked(isPaired ? inPairs(form.items, at) : each(form.items, at), at) + empty.slice(-1)
    );
  }
  const at = column + flat(head).length + 2;
  if (name === "cond") return `(${stacked([name, ...inPairs(form.items.slice(1), column + 2)], column + 2)})`;
  if (!HAS_BODY.test(name)) return `(${flat(head)} ${stacked(each([first, ...rest], at), at)})`;
  const params = name.startsWith("defn") && rest[0]?.kind === "vector" ? rest.splice(0, 1).map(flat) : [];
  const opening = [flat(head), laidOut(first, at, BINDS.test(name)), ...params].join(" ");
  return `(${stacked([opening, ...each(rest, column + 2)], column + 2)})`;
}

/** What follows a definition's name: its docstring, and the rest less any attributes. */
export function partsOf({ form }: Pick<Definition, "form">): { doc: string | undefined; rest: Form[] } {
  const rest = form.items.slice(2);
  const doc = isText(rest[0]) && rest.length > 1 ? (quoted(rest.shift() as Form) as string) : undefined;
  return { doc, rest: rest[0]?.kind === "map" && rest.length > 1 ? rest.slice(1) : rest };
}

function definitionText(definition: Definition, isPublic: boolean, doc: string | undefined): string {
  const { name, form } = definition;
  const { rest } = partsOf(definition);
  const [, ...fn] = headName(form) === "def" && headName(rest[0]) === "fn" ? (rest[0] as CollectionForm).items : [];
  // Only a defn shows its parameters in a prompt.
  const tail = headName(form) !== "def" ? rest : fn[0] && fn[0].kind !== "symbol" ? fn : undefined;
  const opening = tail ? [isPublic ? "defn" : "defn-", name] : ["def", isPublic ? name : `^:private ${name}`];
  const docs = doc ? [literal(doc, 0)] : [];
  return laidOut(list([...opening.map((word) => symbol(word, 0)), ...docs, ...(tail ?? rest)], 0), 0);
}

/** A helper as a skill's source. Comments are dropped, since they may quote anything. */
export const sourceOf = (helper: Helper, doc: string | undefined): string =>
  [...helper.needs.map((need) => definitionText(need, false, undefined)), definitionText(helper, true, doc)].join(
    "\n\n",
  );
