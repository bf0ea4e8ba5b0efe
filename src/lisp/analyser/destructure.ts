import {
  type CollectionForm,
  call,
  type Form,
  fresh,
  isSymbol,
  keywordName,
  literal,
  malformed,
  pairs,
  type SymbolForm,
  symbol,
} from "../forms.ts";
import { Keyword, Sym, type Value } from "../values/types.ts";

type Simple = [name: SymbolForm, value: Form];

const KEY_MAKERS = new Map<string, (name: string) => Value>([
  ["keys", (name) => new Keyword(name, true)],
  ["strs", (name) => name],
  ["syms", (name) => new Sym(name)],
]);

function vectorPattern({ items, at }: CollectionForm, value: Form): Simple[] {
  const whole = fresh(at);
  const ordered = items.some((item) => isSymbol(item, "&")) ? fresh(at) : whole;
  const bound: Simple[] = [[whole, value]];
  if (ordered !== whole) bound.push([ordered, call("internal/in-order", at, whole)]);
  for (let index = 0, position = 0; index < items.length; index++) {
    const item = items[index];
    const operand = (): Form => items[++index] ?? malformed(item, "A name must follow this in the pattern.");
    if (keywordName(item) === "as") bound.push(...destructure(operand(), whole));
    else if (isSymbol(item, "&"))
      bound.push(...destructure(operand(), call("internal/rest", at, ordered, literal(position, at))));
    else bound.push(...destructure(item, call("nth", item.at, ordered, literal(position++, at), literal(null, at))));
  }
  return bound;
}

function mapPattern({ items, at }: CollectionForm, value: Form): Simple[] {
  const whole = fresh(at);
  const entries = pairs(items);
  const option = (name: string) => entries.find(([key]) => keywordName(key) === name)?.[1];
  const [alias, fallbacks] = [option("as"), option("or")];
  if (fallbacks && fallbacks.kind !== "map") malformed(fallbacks, ":or needs a map of names to defaults.");
  const defaults = fallbacks ? pairs(fallbacks.items) : [];
  const bound: Simple[] = [[whole, call("internal/as-map", at, value)], ...(alias ? destructure(alias, whole) : [])];

  const bind = (target: Form, key: Form): void => {
    const fallback = target.kind === "symbol" && defaults.find(([name]) => isSymbol(name, target.name))?.[1];
    bound.push(...destructure(target, call("get", target.at, whole, key, ...(fallback ? [fallback] : []))));
  };
  for (const [target, source] of entries) {
    const directive = keywordName(target);
    if (directive === undefined) bind(target, source);
    if (directive === undefined || directive === "as" || directive === "or") continue;
    const namespace = directive.slice(0, directive.lastIndexOf("/") + 1);
    const makeKey = KEY_MAKERS.get(directive.slice(namespace.length));
    if (!makeKey || source.kind !== "vector") {
      malformed(target, "A map pattern is {name :key} or {:keys [names]}, with :strs, :or and :as.");
    }
    for (const item of source.items) {
      const name = item.kind === "symbol" ? item.name : (keywordName(item) ?? malformed(item, "Expected a name."));
      bind(symbol(name.slice(name.lastIndexOf("/") + 1), item.at), literal(makeKey(namespace + name), item.at));
    }
  }
  return bound;
}

/** A binding pattern as a series of plain names, each with the form that gives its value. */
export function destructure(pattern: Form, value: Form): Simple[] {
  if (pattern.kind === "symbol") return [[pattern, value]];
  if (pattern.kind === "vector") return vectorPattern(pattern, value);
  if (pattern.kind === "map") return mapPattern(pattern, value);
  return malformed(pattern, "Only a name, a vector pattern or a map pattern can be bound.");
}
