import {
  type CollectionForm,
  call,
  type Form,
  fresh,
  isSymbol,
  keywordName,
  malformed,
  pairs,
  type SymbolForm,
  symbol,
  vector,
} from "../forms.ts";
import { Reach } from "../values/types.ts";
import { type Context, operand, within } from "./context.ts";
import type { Arity, Binding, FnNode, Node } from "./nodes.ts";

/** Gives each pattern a plain name, and a body that takes the patterns apart first. */
export function namePatterns(patterns: Form[], body: Form[], at: number): [names: SymbolForm[], body: Form] {
  const names = patterns.map((pattern) => (pattern.kind === "symbol" ? pattern : fresh(pattern.at)));
  const bindings = patterns.flatMap((pattern, index) => (pattern.kind === "symbol" ? [] : [pattern, names[index]]));
  return [names, call("let", at, vector(bindings, at), ...body)];
}

function withConditions(body: Form[], at: number): Form[] {
  const [conditions, ...rest] = body;
  if (conditions?.kind !== "map" || rest.length === 0) return body;
  const checks = (name: string): Form[] => {
    const tests = pairs(conditions.items).find(([key]) => keywordName(key) === name)?.[1];
    return tests?.kind === "vector" ? tests.items.map((test) => call("assert", test.at, test)) : [];
  };
  const post = checks("post");
  if (post.length === 0) return [...checks("pre"), ...rest];
  const result = symbol("%", at);
  return [...checks("pre"), call("let", at, vector([result, call("do", at, ...rest)], at), ...post, result)];
}

function analyseArity([params, ...forms]: Form[], at: number, context: Context): Arity {
  if (params?.kind !== "vector")
    malformed(params ?? { at }, "A function needs a vector of parameters, as in (fn [x] …).");
  const ampersand = params.items.findIndex((param) => isSymbol(param, "&"));
  const variadic = ampersand >= 0;
  if (variadic && ampersand !== params.items.length - 2) malformed(params, "Exactly one name must follow &.");
  const patterns = params.items.filter((_, index) => index !== ampersand);
  const [names, inner] = namePatterns(patterns, withConditions(forms, at), at);
  return within(context, (declare) => {
    const bindings = names.map(({ name }) => declare(name));
    const recur = { arity: bindings.length, used: false };
    const body = context.analyse(inner, { ...context, recur });
    return { params: bindings, variadic, recurs: recur.used, body };
  });
}

export function analyseFn(form: CollectionForm, outer: Context): FnNode {
  const [, ...args] = form.items;
  const name = args[0]?.kind === "symbol" ? (args.shift() as SymbolForm).name : undefined;
  const node: FnNode = {
    kind: "fn",
    name: name ?? "fn",
    arities: [],
    self: undefined,
    form,
    captures: new Set(),
    globals: new Set(),
    reach: Reach.plain,
  };
  const context = { ...outer, functions: [...outer.functions, node] };
  const bodies = args[0]?.kind === "list" ? args.map((arity) => ("items" in arity ? arity.items : [arity])) : [args];
  within(context, (declare) => {
    if (name !== undefined) node.self = declare(name, node);
    node.arities = bodies.map((body) => analyseArity(body, form.at, context));
  });
  return node;
}

export function analyseLetfn(form: CollectionForm, context: Context): Node {
  const [, specs, ...body] = form.items;
  const usage = "letfn needs a vector of functions, each as (name [params] body).";
  if (specs?.kind !== "vector") malformed(form, usage);
  return within(context, (declare) => {
    const declared = specs.items.map((spec): [Binding, Form] => {
      const [name, ...rest] = spec.kind === "list" ? spec.items : [];
      if (name?.kind !== "symbol") malformed(spec, usage);
      return [declare(name.name), call("fn", spec.at, ...rest)];
    });
    const bindings = declared.map(([binding, fn]): [Binding, Node] => {
      binding.init = Object.assign(operand(fn, context), { name: binding.name });
      return [binding, binding.init];
    });
    return { kind: "let", bindings, body: context.analyse(call("do", form.at, ...body), context) };
  });
}
