import { define, stepwise } from "../builtin.ts";
import { wrongType } from "../errors.ts";
import { machine } from "../machine.ts";
import { ask, type Steps } from "../suspension.ts";
import { metaOf } from "../values/metadata.ts";
import { type Fn, isRecord, Keyword, Sym, type Value, WAITING } from "../values/types.ts";
import { print } from "./control.ts";

function nameOf(ref: Value): string {
  if (typeof ref === "string") return ref;
  if (ref instanceof Sym || ref instanceof Keyword) return ref.name.replace(/^#'/, "");
  const origin = typeof ref === "function" ? (ref as Fn).origin : undefined;
  return origin && "name" in origin ? origin.name : wrongType("a name or a string", ref);
}

const KEYWORD_FIELDS = ["kind", "effect"];

/** The host answers, since it knows the grants. It is told of the program's own definitions, which it does not know. */
function* discover(question: string, ref: Value = "", options: Value = null): Steps {
  const name = nameOf(ref);
  const isAboutOne = question === "doc" || question === "meta" || question === "source";
  const own = machine.running.definitions?.(isAboutOne ? name.replace(/^user\//, "") : undefined) ?? [];
  const asked = ask("discover", question, { ref: name, options, own });
  const answer = asked === WAITING ? yield : asked;
  if (question === "source") return print(`${answer}\n`);
  if (question !== "meta" || !isRecord(answer)) return answer;
  const keywords = KEYWORD_FIELDS.flatMap((key) => (answer[key] ? [[key, new Keyword(answer[key] as string)]] : []));
  return { ...answer, ...Object.fromEntries(keywords) };
}

const answering = (question: string) => stepwise((ref?: Value, options?: Value) => discover(question, ref, options));

const asks = (name: string, usage: string, doc: string) =>
  define(name, usage, doc, answering(name), { gate: true, aliases: [`clojure.repl/${name}`] });

/** The analyser quotes a bare name that is given to any of these but `apropos`. */
export const discovery = [
  asks("apropos", "[words] [words options]", "Searches tools, agents and functions by plain words. Takes {:limit 8}."),
  asks("doc", "[name]", "How to call a tool, agent or function, as a string."),
  asks("dir", "[namespace] [namespace options]", "Lists a namespace, such as tool. Takes {:limit 50 :offset 0}."),
  asks("source", "[name]", "Prints the definition of a prelude's function, or of one of the program's own."),
  asks("ns-publics", "[namespace]", "A map from each public name of a namespace to its description."),
  asks("all-ns", "[]", "The names of the namespaces, sorted."),
  asks("ns-name", "[namespace]", "The full name of a namespace, as a string."),
  define(
    "meta",
    "[x]",
    "A value's metadata. Given the name of a tool, agent or function, its description as a map.",
    metaOf,
  ),
  define("ptc.core/describe", "[name]", "What meta gives for a tool, agent or function.", answering("meta"), {
    gate: true,
  }),
  define(
    "mission/writes",
    "[]",
    "The writes that this mission has made so far with this agent's tools, each as {:tool :args :result}.",
    () => ask("discover", "writes", {}),
    { gate: true },
  ),
];
