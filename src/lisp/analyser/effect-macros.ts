import {
  bindingPairs,
  type CollectionForm,
  call,
  type Form,
  fresh,
  list,
  malformed,
  symbol,
  vector,
} from "../forms.ts";
import { bind, type Macro, macro, thread } from "./macros.ts";

// Deferred bodies, temporary definitions, and other ways to write a method call.

const thunk = (body: Form[], at: number): Form => call("fn", at, vector([], at), ...body);

function redefining([bindings, ...body]: Form[], at: number, form: CollectionForm): Form {
  const bound = bindingPairs(bindings, form).map(([name, value]) => ({ name, value, old: fresh(at), next: fresh(at) }));
  const locals = bound.flatMap(({ name, value, old, next }) => [old, name, next, value]);
  const restore = list([symbol("finally", at), ...bound.map(({ name, old }) => call("def", at, name, old))], at);
  const changes = bound.map(({ name, next }) => call("def", at, name, next));
  return call("let", at, vector(locals, at), ...changes, call("try", at, ...body, restore));
}

function member(target: Form, form: Form, more: Form[] = []): Form {
  const [head, ...args] = form.kind === "list" ? form.items : [form, ...more];
  if (head?.kind !== "symbol") malformed(form, "Expected the name of a method here.");
  const isStatic = target.kind === "symbol" && /(^|\.)[A-Z]\w*$/.test(target.name);
  if (isStatic) return list([symbol(`${target.name}/${head.name}`, head.at), ...args], form.at);
  return list([symbol(`.${head.name}`, head.at), target, ...args], form.at);
}

export const effectMacros: Macro[] = [
  macro("lazy-cat", "[& colls]", "Like concat, with each collection's expression run when it is needed.", (colls, at) =>
    call("concat", at, ...colls.map((coll) => call("lazy-seq", at, coll))),
  ),
  macro(
    "delay",
    "[& body]",
    "A value whose body runs when it is first read with @. It cannot call tools.",
    (body, at) => call("internal/delay", at, thunk(body, at)),
  ),
  macro(
    "future",
    "[& body]",
    "Runs the body at once, for reading with @. For parallel calls use pmap or pcalls.",
    (body, at) => call("future-call", at, thunk(body, at)),
  ),
  macro(
    "saga",
    "[& body]",
    "Gives the body's value. If the body throws or fails, undoes its writes, last first, and then goes on failing.",
    (body, at) => call("internal/saga", at, thunk(body, at)),
  ),
  macro(
    "as-written",
    "[& body]",
    "Gives the body's value, and says that what looks like a slip in it is meant.",
    (body, at) => call("internal/as-written", at, thunk(body, at)),
  ),
  macro("pvalues", "[& xs]", "The values of the expressions, whose tool calls run in parallel.", (forms, at) =>
    call("pcalls", at, ...forms.map((form) => thunk([form], at))),
  ),
  macro(
    "doto",
    "[x & forms]",
    "Calls each form with x as its first argument, and gives x.",
    ([value, ...steps], at) => {
      const name = fresh(at);
      return bind(name, value, ...steps.map((step) => thread(name, step, false)), name);
    },
  ),
  macro(
    "time",
    "[x]",
    "Gives x. A program's clock stands still while it computes, so nothing is printed.",
    ([value]) => value,
  ),
  macro("locking", "[x & body]", "Runs the body. There are no threads to lock out.", (body, at) =>
    call("do", at, ...body),
  ),
  macro("var", "[name]", "The value of the name.", ([name]) => name),
  ...["binding", "with-redefs"].map((name) =>
    macro(name, "[bindings & body]", "Gives defined names other values while the body runs.", redefining),
  ),
  macro("new", "[class & args]", "The same as (Class. args…).", ([type, ...args], at) =>
    list(
      [
        symbol(`${type.kind === "symbol" ? type.name : malformed(type, "new needs the name of a class.")}.`, type.at),
        ...args,
      ],
      at,
    ),
  ),
  macro(".", "[x method & args]", "The same as (.method x args…).", ([target, form, ...args]) =>
    member(target, form, args),
  ),
  macro("..", "[x & methods]", "Calls each method on the result of the last.", ([target, ...forms]) =>
    forms.reduce((result, form) => member(result, form), target),
  ),
  macro(
    "memfn",
    "[method & args]",
    "A function that calls a method on its first argument.",
    ([method, ...args], at) => {
      const target = fresh(at);
      return call("fn", at, vector([target, ...args], at), member(target, method, args));
    },
  ),
  macro(
    "areduce",
    "[array index total init step]",
    "Folds step over the indexes of an array.",
    ([array, index, total, initial, step], at) =>
      call(
        "reduce",
        at,
        call("fn", at, vector([total, index], at), step),
        initial,
        call("range", at, call("alength", at, array)),
      ),
  ),
  macro(
    "amap",
    "[array index copy item]",
    "A copy of an array, with item computed for each index.",
    ([array, index, copy, item], at) =>
      bind(
        copy,
        call("aclone", at, array),
        call("dotimes", at, vector([index, call("alength", at, copy)], at), call("aset", at, copy, index, item)),
        copy,
      ),
  ),
];
