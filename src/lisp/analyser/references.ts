import { type CollectionForm, call, type Form, headName, list, literal, symbol } from "../forms.ts";
import type { Context } from "./context.ts";
import { canonicalName } from "./names.ts";

const TAKES_A_NAME = /^(?:clojure\.repl\/)?(doc|dir|source|ns-publics|ns-name|meta|propose-skill)$/;

/** A call whose head is evaluated as a value, so that it is not rewritten again. */
const applied = (name: string, at: number, ...args: Form[]): Form =>
  list([call("do", at, symbol(`clojure.core/${name}`, at)), ...args], at);

/**
 * Rewrites a discovery call so that a bare name is looked up and not evaluated, as in `(doc tool/refund)`. `meta` is
 * discovery for a name or a function, and Clojure's own for any other value.
 */
export function withQuotedName(
  head: string,
  { items: [, ref, ...rest], at }: CollectionForm,
  context: Context,
): Form | undefined {
  const question = TAKES_A_NAME.exec(head)?.[1];
  if (!question || !ref) return undefined;
  const { aliases, definitions, environment } = context.findings;
  const isQuoted = headName(ref) === "quote" || headName(ref) === "var";
  const named = isQuoted ? (ref as CollectionForm).items[1] : ref;
  const isValue =
    named?.kind !== "symbol" ||
    (!isQuoted && (context.locals.get(named.name)?.length || named.name.startsWith("data/")));
  const asValue = applied("meta", at, ref);
  const describe = (name: Form): Form => list([symbol("ptc.core/describe", at), name], at);
  if (isValue) {
    if (question !== "meta") return undefined;
    return ref.kind === "literal" && typeof ref.value === "string" ? describe(ref) : asValue;
  }
  const isOwn = definitions.has(named.name) || environment.reachOfGlobal(named.name) !== undefined;
  const name = literal(aliases.get(`${named.name}/`) ?? (isOwn ? named.name : canonicalName(named.name, aliases)), at);
  if (question !== "meta") return applied(question, at, name, ...rest);
  if (!isOwn || isQuoted) return describe(name);
  return call("or", at, asValue, call("when", at, call("fn?", at, ref), describe(name)));
}
