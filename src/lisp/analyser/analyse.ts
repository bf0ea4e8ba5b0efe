import { SourceError } from "../errors.ts";
import {
  CORE,
  type CollectionForm,
  constantOf,
  type Form,
  headName,
  malformed,
  mentions,
  type SymbolForm,
} from "../forms.ts";
import { fieldReader } from "../library/collections/protocols.ts";
import { spend } from "../machine.ts";
import { recent } from "../recent.ts";
import { EMPTY } from "../values/sequence.ts";
import { CHUNK } from "../values/trie.ts";
import type { Value } from "../values/types.ts";
import { type Context, type Environment, Findings, operand, within } from "./context.ts";
import { namePatterns } from "./functions.ts";
import { canonicalName, findBuiltin, macrosByName, unknownName } from "./names.ts";
import type { CallNode, Node } from "./nodes.ts";
import { withQuotedName } from "./references.ts";
import { analyseBody, specialForms } from "./special-forms.ts";

const specialsByName = new Map(specialForms.map((form) => [form.name, form]));
/** As in Clojure, a local or a definition can take any name but these. */
const RESERVED = new Set(["if", "do", "def", "quote", "recur", "try"]);

function isDefined(name: string, { findings }: Context): boolean {
  return findings.definitions.has(name) || findings.environment.reachOfGlobal(name) !== undefined;
}

const isOwnName = (name: string, context: Context): boolean =>
  Boolean(context.locals.get(name)?.length) || isDefined(name, context);

function global(name: string, at: number, context: Context): Node {
  for (const fn of context.functions) fn.globals.add(name);
  return { kind: "global", name, at };
}

function analyseSymbol({ name, at }: SymbolForm, context: Context): Node {
  const { findings } = context;
  const binding = context.locals.get(name)?.at(-1);
  if (binding) {
    for (const fn of context.functions.slice(binding.level)) fn.captures.add(binding);
    return { kind: "local", binding };
  }
  if (isDefined(name, context)) return global(name, at, context);
  const canonical = canonicalName(name, findings.aliases);
  const builtin = findBuiltin(canonical);
  if (builtin) {
    if (builtin.traits.gate) findings.mentionsGate = findings.importsGate = true;
    return builtin.usage ? { kind: "builtin", builtin } : { kind: "constant", value: builtin.run() as Value };
  }
  const exported = findings.environment.exported?.(canonical);
  if (exported) {
    findings.mentionsGate ||= exported.mentionsGate;
    findings.importsGate ||= exported.mentionsGate;
    return global(canonical, at, context);
  }
  if (name.startsWith("data/")) return { kind: "data", name: name.slice("data/".length), at };
  if (name.startsWith("tool/")) {
    const tool = name.slice("tool/".length);
    findings.mentionsGate = true;
    if (!findings.tools.has(tool)) findings.tools.set(tool, at);
    return { kind: "tool", name: tool, at };
  }
  if (/^\*[123]$/.test(name) || (findings.upcoming.has(name) && context.functions.length > 0)) {
    return global(name, at, context);
  }
  if (macrosByName.has(canonical) || specialsByName.has(canonical)) {
    malformed({ at }, `${name} is syntax, not a function, so it cannot be passed. Wrap it in (fn …).`);
  }
  const own = [...context.locals.keys(), ...findings.definitions.keys(), ...findings.environment.globalNames()];
  // A record's field can be read as (.-x r), or as (.x r) if no method has that name.
  const isField = /^\.-?[a-zA-Z]/.test(name) && (name[1] === "-" || own.some((other) => other.startsWith("map->")));
  if (isField) return { kind: "builtin", builtin: fieldReader(name.replace(/^\.-?/, "")) };
  throw new SourceError("unknown-name", unknownName(name, canonical, own), at);
}

function checkArity(form: CollectionForm, fits: boolean, name: string, usage: string): void {
  if (fits) return;
  const message = `Wrong number of args (${form.items.length - 1}) passed to ${name}. It takes ${usage}.`;
  throw new SourceError("arity-error", message, form.at);
}

const countsIn = recent((usage) =>
  usage.split("] ").map((arity) => {
    const [fixed, rest] = arity.split("&");
    const least = fixed.match(/[\w-]+/g)?.length ?? 0;
    return { least, most: rest === undefined ? least : Infinity };
  }),
);

const fitsUsage = (usage: string, count: number): boolean =>
  countsIn(usage).some(({ least, most }) => count >= least && count <= most);

/** `(reduce (fn [total item] …) initial coll)` becomes a loop, which V8 can optimise as a whole. */
function analyseFold({ items: [, step, initial, coll], at }: CollectionForm, context: Context): Node | undefined {
  if (!coll || step.kind !== "list" || headName(step) !== "fn" || isOwnName("fn", context)) return undefined;
  const [, params, ...forms] = step.items;
  const isSimple = params?.kind === "vector" && params.items.length === 2 && !mentions(params, "&");
  if (!isSimple || (forms.length > 1 && forms[0].kind === "map") || mentions(step, "recur")) return undefined;
  const [names, inner] = namePatterns(params.items, forms, step.at);
  const operands = { initial: operand(initial, context), coll: operand(coll, context) };
  return within(context, (declare) => {
    const [total, item] = names.map(({ name }) => declare(name));
    return { kind: "fold", total, item, ...operands, body: operand(inner, context), at };
  });
}

function analyseList(form: CollectionForm, context: Context): Node {
  const [head, ...args] = form.items;
  if (!head) return { kind: "constant", value: EMPTY };
  if (head.kind === "symbol" && (RESERVED.has(head.name) || !isOwnName(head.name, context))) {
    const name = head.name.replace(CORE, "");
    const discovery = withQuotedName(name, form, context);
    if (discovery) return analyseForm(discovery, context);
    const syntax = specialsByName.get(name) ?? macrosByName.get(name);
    if (syntax) {
      checkArity(form, fitsUsage(syntax.usage, args.length), name, syntax.usage);
      return "expand" in syntax
        ? analyseForm(syntax.expand(args, form.at, form), context)
        : syntax.analyse(form, context);
    }
    const fold = name === "reduce" && args.length === 3 && analyseFold(form, context);
    if (fold) return fold;
  }
  const callee = operand(head, context);
  // A static field may be written as a call: (Math/PI).
  if (callee.kind === "constant" && head.kind === "symbol" && args.length === 0) return callee;
  if (callee.kind === "builtin") {
    const { builtin } = callee;
    checkArity(form, builtin.callbacks(args.length) !== undefined, builtin.name, builtin.usage);
  }
  const node: CallNode = { kind: "call", callee, args: args.map((arg) => operand(arg, context)), at: form.at };
  context.findings.calls.push([node, context.functions.at(-1)]);
  return node;
}

function analyseCollection({ kind, items: forms }: CollectionForm, context: Context): Node {
  const items = forms.map((item) => operand(item, context));
  const values = items.flatMap((item) => (item.kind === "constant" ? [item.value] : []));
  if (values.length < items.length || (kind === "vector" && items.length > CHUNK)) {
    return { kind: kind as "vector" | "map" | "set", items };
  }
  return { kind: "constant", value: constantOf(kind, values) };
}

function analyseForm(form: Form, context: Context): Node {
  spend(20);
  if (form.kind === "literal") return { kind: "constant", value: form.value };
  const node =
    form.kind === "symbol"
      ? analyseSymbol(form, context)
      : form.kind === "list"
        ? analyseList(form, context)
        : analyseCollection(form, context);
  context.findings.nodes.add(node);
  return node;
}

export function analyse(forms: Form[], environment: Environment): { root: Node; findings: Findings } {
  const findings = new Findings(environment);
  for (const form of forms) {
    const name = form.kind === "list" && headName(form)?.startsWith("def") ? form.items[1] : undefined;
    if (name?.kind === "symbol") findings.upcoming.add(name.name);
  }
  const context: Context = { findings, locals: new Map(), functions: [], recur: undefined, analyse: analyseForm };
  return { root: analyseBody(forms, context), findings };
}
