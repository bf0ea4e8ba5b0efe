import { didYouMean } from "../../data/suggest.ts";
import { exceptionClasses } from "../errors.ts";
import {
  bindingPairs,
  type CollectionForm,
  type Form,
  fresh,
  headName,
  isText,
  keywordName,
  malformed,
  quoted,
  quoting,
} from "../forms.ts";
import { type Context, operand, within } from "./context.ts";
import { destructure } from "./destructure.ts";
import { analyseFn, analyseLetfn, namePatterns } from "./functions.ts";
import { withoutPackage } from "./names.ts";
import { type Binding, type Handler, NIL, type Node } from "./nodes.ts";

/** A form that the compiler itself understands. */
export interface SpecialForm {
  name: string;
  usage: string;
  doc: string;
  analyse(form: CollectionForm, context: Context): Node;
}

const special = (name: string, usage: string, doc: string, analyse: SpecialForm["analyse"]): SpecialForm => ({
  name,
  usage,
  doc,
  analyse,
});

export function analyseBody(forms: Form[], context: Context): Node {
  const body = forms.map((form, index) => (index < forms.length - 1 ? operand : context.analyse)(form, context));
  const node: Node = body.length > 1 ? { kind: "do", body } : (body[0] ?? NIL);
  context.findings.nodes.add(node);
  return node;
}

type Declare = (name: string, init?: Node) => Binding;

function bindAll(bound: [Form, Form][], context: Context, declare: Declare): [Binding, Node][] {
  return bound
    .flatMap(([pattern, value]) => destructure(pattern, value))
    .map(([{ name }, value]) => {
      const init = operand(value, context);
      return [declare(name, init), init];
    });
}

function analyseLet(form: CollectionForm, context: Context): Node {
  return within(context, (declare) => {
    const bindings = bindAll(bindingPairs(form.items[1], form), context, declare);
    const body = analyseBody(form.items.slice(2), context);
    return bindings.length > 0 ? { kind: "let", bindings, body } : body;
  });
}

function analyseLoop(form: CollectionForm, context: Context): Node {
  const bound = bindingPairs(form.items[1], form);
  const patterns = bound.map(([pattern]) => pattern);
  const [names, inner] = namePatterns(patterns, form.items.slice(2), form.at);
  return within(context, (declare) => {
    // Each initial value sees the names before it, so they are all bound as by a let before the loop begins.
    const starts = bound.map(() => fresh(form.at));
    const initial = bound.flatMap(([pattern, value], index): [Form, Form][] => [
      [starts[index], value],
      [pattern, starts[index]],
    ]);
    const outer = bindAll(initial, context, declare);
    const bindings = starts.map((start, index): [Binding, Node] => [
      declare(names[index].name),
      operand(start, context),
    ]);
    const body = context.analyse(inner, { ...context, recur: { arity: bindings.length, used: false } });
    return { kind: "let", bindings: outer, body: { kind: "loop", bindings, body } };
  });
}

const nameOf = (form: Form | undefined, owner: { at: number } = form ?? { at: 0 }): string =>
  form?.kind === "symbol" ? form.name : malformed(owner, "Expected a name here.");

function analyseRecur(form: CollectionForm, context: Context): Node {
  const args = form.items.slice(1);
  const target = context.recur ?? malformed(form, "recur must be the last thing that a loop or function does.");
  if (args.length !== target.arity)
    malformed(form, `This recur needs ${target.arity} arguments and has ${args.length}.`);
  target.used = true;
  return { kind: "recur", args: args.map((arg) => operand(arg, context)) };
}

const DEFERRING = new Set(["fn", "memoize", "lazy-seq", "lazy-cat"]);

function analyseDef(form: CollectionForm, context: Context): Node {
  const [, target, ...rest] = form.items;
  const name = nameOf(target);
  if (name.indexOf("/") > 0) malformed(target, `Cannot define ${name}: names with a namespace are protected.`);
  const doc = rest.length === 2 && isText(rest[0]) ? (quoted(rest[0]) as string) : undefined;
  const { definitions } = context.findings;
  const declare = (): Node[] => definitions.get(name) ?? (definitions.set(name, []).get(name) as Node[]);
  const source = rest.at(-1);
  // Deferred code may refer to itself. Any other value still sees what the name meant before, as in (def count (count xs)).
  if (DEFERRING.has(headName(source) ?? "")) declare();
  context.findings.upcoming.add(name);
  const value = source && operand(source, context);
  if (value?.kind === "fn") value.name = name;
  declare().push(...(value ? [value] : []));
  return { kind: "def", name, value, once: headName(form) === "defonce", doc };
}

const CATCHES_ALL = ["Object", "js/Error", "js/Object"];

function analyseHandler(form: CollectionForm, context: Context): Handler {
  const [, type, name, ...body] = form.items;
  if (!type || name?.kind !== "symbol") malformed(form, "Write a handler as (catch Exception e …).");
  const written = keywordName(type) === "default" ? "Throwable" : withoutPackage(nameOf(type));
  const className = CATCHES_ALL.includes(written) ? "Throwable" : written;
  if (!exceptionClasses.has(className)) {
    malformed(
      type,
      `There is no exception class ${written}.${didYouMean(written, exceptionClasses.keys()) || " Catch Exception."}`,
    );
  }
  return within(context, (declare) => ({ className, binding: declare(name.name), body: analyseBody(body, context) }));
}

function analyseTry(form: CollectionForm, outer: Context): Node {
  const context = { ...outer, recur: undefined };
  const forms = form.items.slice(1);
  const clauses = (name: string) => forms.filter((clause) => headName(clause) === name) as CollectionForm[];
  const [handlers, cleanups] = [clauses("catch"), clauses("finally")];
  const body = forms.slice(0, forms.length - handlers.length - cleanups.length);
  return {
    kind: "try",
    body: analyseBody(body, context),
    handlers: handlers.map((handler) => analyseHandler(handler, context)),
    cleanup:
      cleanups.length > 0
        ? analyseBody(
            cleanups.flatMap(({ items }) => items.slice(1)),
            context,
          )
        : undefined,
  };
}

/** Nothing is loaded, since every namespace is already there: only `:as` and `:refer` have an effect. */
function analyseRequire(form: CollectionForm, { findings }: Context): Node {
  const visit = (spec: Form): void => {
    if (!("items" in spec)) return;
    const [namespace, ...options] = spec.items;
    if (spec.kind !== "vector" || namespace?.kind !== "symbol") {
      spec.items.forEach(visit);
      return;
    }
    for (const [index, option] of options.entries()) {
      const value = options[index + 1];
      if (keywordName(option) === "as") findings.aliases.set(`${nameOf(value, option)}/`, namespace.name);
      if (keywordName(option) !== "refer" || value?.kind !== "vector") continue;
      for (const name of value.items) findings.aliases.set(nameOf(name), `${namespace.name}/${nameOf(name)}`);
    }
  };
  visit(form);
  return NIL;
}

export const specialForms: SpecialForm[] = [
  special(
    "if",
    "[test then] [test then else]",
    "Takes then unless the test is nil or false.",
    ({ items }, context) => ({
      kind: "if",
      test: operand(items[1], context),
      yes: context.analyse(items[2], context),
      no: items[3] ? context.analyse(items[3], context) : NIL,
    }),
  ),
  special("do", "[& body]", "Runs the forms in order and gives the last value.", ({ items }, context) =>
    analyseBody(items.slice(1), context),
  ),
  special("let", "[bindings & body]", "Binds names or patterns for the body.", analyseLet),
  special("letfn", "[functions & body]", "Binds functions that can call each other.", analyseLetfn),
  special("loop", "[bindings & body]", "Like let, and recur starts it again with new values.", analyseLoop),
  special("recur", "[& xs]", "Starts the enclosing loop or function again.", analyseRecur),
  special("fn", "[params & body]", "A function, with an optional name and one or more arities.", analyseFn),
  special("def", "[name] [name value] [name doc value]", "Defines a name, which later turns can use.", analyseDef),
  special("defonce", "[name value]", "Like def, unless the name is already defined.", analyseDef),
  special("try", "[& body]", "Runs the body, with (catch Class e …) and (finally …) clauses.", analyseTry),
  special("quote", "[form]", "The form as data.", ({ items }, context) => {
    const built = quoting(items[1]);
    return built ? context.analyse(built, context) : { kind: "constant", value: quoted(items[1]) };
  }),
  ...["ns", "require", "use", "import"].map((name) =>
    special(
      name,
      "[& specs]",
      "Accepted for its aliases. Every namespace and class is already loaded.",
      analyseRequire,
    ),
  ),
];
