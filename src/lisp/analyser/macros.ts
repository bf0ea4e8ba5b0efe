import {
  bindingPairs,
  type CollectionForm,
  call,
  type Form,
  formSource,
  fresh,
  headName,
  isLiteralCall,
  isText,
  keywordName,
  list,
  literal,
  malformed,
  pairs,
  symbol,
  vector,
} from "../forms.ts";

/** A form that stands for other forms. Like a library function, it declares its usage and doc once. */
export interface Macro {
  name: string;
  usage: string;
  doc: string;
  expand(args: Form[], at: number, form: CollectionForm): Form;
}

/** The analyser checks the number of arguments against `usage` before it expands. */
export const macro = (name: string, usage: string, doc: string, expand: Macro["expand"]): Macro => ({
  name,
  usage,
  doc,
  expand,
});

const nil = (at: number): Form => literal(null, at);
export const bind = (name: Form, value: Form, ...body: Form[]): Form =>
  call("let", name.at, vector([name, value], name.at), ...body);

export function thread(value: Form, step: Form, last: boolean): Form {
  if (step.kind !== "list" || step.items.length === 0) return list([step, value], step.at);
  const [head, ...args] = step.items;
  return list(last ? [head, ...args, value] : [head, value, ...args], step.at);
}

/** Rebinds one name to each step in turn, which keeps a long chain flat. */
function rebinding(name: Form, value: Form, steps: Form[], at: number): Form {
  return call(
    "let",
    at,
    vector(
      [value, ...steps].flatMap((step) => [name, step]),
      at,
    ),
    name,
  );
}

function evenly(forms: Form[], owner: CollectionForm): [Form, Form][] {
  if (forms.length % 2 !== 0) malformed(owner, `${headName(owner)} needs its tests and results in pairs.`);
  return pairs(forms);
}

function threading(arrow: "->" | "->>", place: string): Macro[] {
  const last = arrow === "->>";
  return [
    macro(arrow, "[x & forms]", `Passes x through the forms as each one's ${place} argument.`, ([value, ...steps]) =>
      steps.reduce((threaded, step) => thread(threaded, step, last), value),
    ),
    macro(`some${arrow}`, "[x & forms]", `Like ${arrow}, but stops at nil.`, ([value, ...steps], at) => {
      const name = fresh(at);
      const guarded = steps.map((step) => call("if", at, call("nil?", at, name), nil(at), thread(name, step, last)));
      return rebinding(name, value, guarded, at);
    }),
    macro(
      `cond${arrow}`,
      "[x & clauses]",
      `Like ${arrow}, through each form whose test holds.`,
      ([value, ...clauses], at, form) => {
        const name = fresh(at);
        const steps = evenly(clauses, form).map(([test, step]) => call("if", at, test, thread(name, step, last), name));
        return rebinding(name, value, steps, at);
      },
    ),
  ];
}

function conditionalBinding(suffix: string, when: string, test: (value: Form) => Form): Macro[] {
  const expand = ([bindings, yes, no]: Form[], at: number, form: CollectionForm): Form => {
    const bound = bindingPairs(bindings, form);
    if (bound.length !== 1) malformed(bindings, `${headName(form)} binds exactly one name. Nest it, or use let.`);
    const value = fresh(at);
    return bind(value, bound[0][1], call("if", at, test(value), bind(bound[0][0], value, yes), no ?? nil(at)));
  };
  return [
    macro(
      `if-${suffix}`,
      "[binding then] [binding then else]",
      `Binds and takes then if the value is ${when}.`,
      expand,
    ),
    macro(
      `when-${suffix}`,
      "[binding & body]",
      `Binds and runs the body if the value is ${when}.`,
      ([bindings, ...body], at, form) => expand([bindings, call("do", at, ...body)], at, form),
    ),
  ];
}

function shortCircuit(empty: boolean | null, join: (value: Form, rest: Form) => Form[]): Macro["expand"] {
  return (args, at) =>
    args.slice(0, -1).reduceRight((rest, arg) => {
      const value = fresh(at);
      return bind(value, arg, call("if", at, value, ...join(value, rest)));
    }, args.at(-1) ?? literal(empty, at));
}

/** A `case` or `condp`. After `arrow`, a clause has a function to call with its test's answer, in place of a result. */
function dispatch(
  subject: Form,
  clauses: Form[],
  at: number,
  test: (candidate: Form, value: Form) => Form,
  arrow?: string,
): Form {
  const [value, answer] = [fresh(at), fresh(at)];
  const branches: [test: Form, result: Form][] = [];
  let index = 0;
  while (index + 1 < clauses.length) {
    const calls = arrow !== undefined && keywordName(clauses[index + 1]) === arrow && index + 2 < clauses.length;
    branches.push([test(clauses[index], value), calls ? list([clauses[index + 2], answer], at) : clauses[index + 1]]);
    index += calls ? 3 : 2;
  }
  const otherwise = clauses[index] ?? call("internal/no-match", at, value);
  const chain = branches.reduceRight(
    (rest, [tested, result]) => bind(answer, tested, call("if", at, answer, result, rest)),
    otherwise,
  );
  return bind(value, subject, chain);
}

interface Level {
  pattern: Form;
  coll: Form;
  modifiers: [name: string, operand: Form][];
}

/** The bindings of a `for` or `doseq`, each with the `:let`, `:when` and `:while` that follow it. */
function levels(bindings: Form, owner: CollectionForm): Level[] {
  const found: Level[] = [];
  for (const [left, right] of bindingPairs(bindings, owner)) {
    const modifier = keywordName(left);
    if (modifier === undefined) found.push({ pattern: left, coll: right, modifiers: [] });
    else if (found.length > 0 && ["let", "when", "while"].includes(modifier))
      found.at(-1)?.modifiers.push([modifier, right]);
    else malformed(left, "Only :let, :when and :while can follow a binding.");
  }
  return found.length > 0 ? found : malformed(bindings, `${headName(owner)} needs at least one binding.`);
}

/** Gives `body`, or `skip` when a :when does not hold, or `stop` when a :while does not. */
function modified({ modifiers }: Level, body: Form, skip: Form, stop: Form): Form {
  const { at } = body;
  return modifiers.reduceRight((inner, [name, operand]) => {
    if (name === "let") return call("let", at, operand, inner);
    return call("if", at, operand, inner, name === "when" ? skip : stop);
  }, body);
}

function definition([name, ...rest]: Form[], at: number, hidden: boolean): Form {
  if (name.kind !== "symbol") malformed(name, "defn needs a name.");
  const doc = isText(rest[0]) ? rest.splice(0, 1) : [];
  const attributes = rest[0]?.kind === "map" ? rest.splice(0, 1) : [];
  const meta = [...(name.meta ?? []), ...attributes, ...(hidden ? [symbol("private", at)] : [])];
  return call("def", at, { ...name, meta }, ...doc, call("fn", at, ...rest));
}

export const macros: Macro[] = [
  macro("defn", "[name & definition]", "Defines a function, which later turns can use.", (args, at) =>
    definition(args, at, false),
  ),
  macro("defn-", "[name & definition]", "Defines a function that a prelude keeps to itself.", (args, at) =>
    definition(args, at, true),
  ),
  macro("declare", "[& names]", "Names functions before they are defined.", (names, at) =>
    call("do", at, ...names.map((name) => call("def", at, name))),
  ),
  macro("comment", "[& body]", "Ignores its body.", (_, at) => nil(at)),
  macro("when", "[test & body]", "Runs the body if the test holds.", ([test, ...body], at) =>
    call("if", at, test, call("do", at, ...body)),
  ),
  macro("when-not", "[test & body]", "Runs the body unless the test holds.", ([test, ...body], at) =>
    call("if", at, test, nil(at), call("do", at, ...body)),
  ),
  macro("if-not", "[test then] [test then else]", "Like if, with the test reversed.", ([test, yes, no], at) =>
    call("if", at, test, no ?? nil(at), yes),
  ),
  macro("cond", "[& clauses]", "The result beside the first test that holds.", (clauses, at, form) =>
    evenly(clauses, form).reduceRight((rest: Form, [test, result]) => call("if", at, test, result, rest), nil(at)),
  ),
  macro("case", "[x & clauses]", "The result beside the constant equal to x.", ([subject, ...clauses], at) =>
    dispatch(subject, clauses, at, (candidate, value) => {
      const constants = candidate.kind === "list" && !isLiteralCall(candidate) ? candidate.items : [candidate];
      return call("or", at, ...constants.map((constant) => call("=", at, value, call("quote", at, constant))));
    }),
  ),
  macro(
    "condp",
    "[pred x & clauses]",
    "The result beside the first test for which (pred test x) holds.",
    ([pred, subject, ...clauses], at) => {
      const test = fresh(at);
      return bind(
        test,
        pred,
        dispatch(subject, clauses, at, (candidate, value) => list([test, candidate, value], at), ">>"),
      );
    },
  ),
  macro(
    "and",
    "[& xs]",
    "The first value that is nil or false, else the last.",
    shortCircuit(true, (value, rest) => [rest, value]),
  ),
  macro(
    "or",
    "[& xs]",
    "The first value that is neither nil nor false, else the last.",
    shortCircuit(null, (value, rest) => [value, rest]),
  ),
  ...threading("->", "first"),
  ...threading("->>", "last"),
  macro(
    "as->",
    "[x name & forms]",
    "Binds name to x and then to the result of each form.",
    ([value, name, ...steps], at) => rebinding(name, value, steps, at),
  ),
  ...conditionalBinding("let", "neither nil nor false", (value) => value),
  ...conditionalBinding("some", "not nil", (value) => call("not", value.at, call("nil?", value.at, value))),
  macro(
    "when-first",
    "[binding & body]",
    "Binds the first item and runs the body, if there is one.",
    ([bindings, ...body], at, form) => {
      const [pattern, coll] = bindingPairs(bindings, form)[0] ?? malformed(bindings, "when-first binds one name.");
      const items = fresh(at);
      return call(
        "when-let",
        at,
        vector([items, call("seq", at, coll)], at),
        bind(pattern, call("first", at, items), ...body),
      );
    },
  ),
  macro(
    "for",
    "[bindings form & forms]",
    "A sequence of the body for each binding, with :let, :when and :while.",
    ([bindings, ...body], at, form) =>
      levels(bindings, form).reduceRight(
        (inner: Form, level, depth, all) => {
          const item = modified(level, inner, call("internal/skip", at), call("internal/stop", at));
          const step = call("fn", at, vector([level.pattern], at), item);
          const mayEnd = level.modifiers.some(([name]) => name === "while");
          return call("internal/for", at, step, level.coll, literal(mayEnd, at), literal(depth < all.length - 1, at));
        },
        call("do", at, ...body),
      ),
  ),
  macro(
    "doseq",
    "[bindings & body]",
    "Runs the body for each binding, as in for, and gives nil.",
    ([bindings, ...body], at, form) =>
      levels(bindings, form).reduceRight(
        (inner: Form, level) => {
          const pass = modified(level, inner, nil(at), call("reduced", at, nil(at)));
          const step = call("fn", at, vector([fresh(at), level.pattern], at), pass);
          return call("reduce", at, step, nil(at), level.coll);
        },
        call("do", at, ...body, nil(at)),
      ),
  ),
  macro(
    "dotimes",
    "[binding & body]",
    "Runs the body with a name bound to 0, 1 and so on, n times.",
    ([bindings, ...body], at, form) => {
      const [name, times] = bindingPairs(bindings, form)[0] ?? malformed(bindings, "dotimes binds one name.");
      return call("doseq", at, vector([name, call("range", at, call("long", at, times))], at), ...body);
    },
  ),
  macro("while", "[test & body]", "Runs the body for as long as the test holds.", ([test, ...body], at) =>
    call("loop", at, vector([], at), call("when", at, test, ...body, call("recur", at))),
  ),
  macro("lazy-seq", "[& body]", "A sequence whose body runs when it is first needed.", (body, at) =>
    call("internal/lazy-seq", at, call("fn", at, vector([], at), ...body)),
  ),
  macro("assert", "[test] [test message]", "Throws an AssertionError unless the test holds.", ([test, message], at) => {
    const text = call("str", at, ...(message ? [message, literal("\n", at)] : []), literal(formSource(test), at));
    return call("when-not", at, test, call("internal/assertion-failed", at, text));
  }),
];
