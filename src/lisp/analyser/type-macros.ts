import {
  type CollectionForm,
  call,
  type Form,
  fresh,
  isSymbol,
  isText,
  keywordName,
  list,
  literal,
  malformed,
  pairs,
  type SymbolForm,
  symbol,
  vector,
} from "../forms.ts";
import { Keyword } from "../values/types.ts";
import { type Macro, macro } from "./macros.ts";

// Multimethods, protocols and records.

const named = (form: Form | undefined, owner: { at: number }): SymbolForm =>
  form?.kind === "symbol" ? form : malformed(form ?? owner, "Expected a name here.");

const keyword = (name: string, at: number): Form => literal(new Keyword(name), at);
const mapForm = (items: Form[], at: number): Form => ({ kind: "map", items, at });

/** `A (m …) (n …) B (o …)` as each heading with the methods that follow it. */
function sections(forms: Form[]): [heading: Form, methods: CollectionForm[]][] {
  const found: [Form, CollectionForm[]][] = [];
  for (const form of forms) {
    if (form.kind !== "list") found.push([form, []]);
    else (found.at(-1) ?? malformed(form, "Name a protocol or a type before its methods."))[1].push(form);
  }
  return found;
}

/** Inside a record's method its fields are locals, unless a parameter has the same name. */
function arity([params, ...body]: Form[], fields: Form[], at: number): Form {
  if (params?.kind !== "vector" || params.items.length === 0)
    malformed(params ?? { at }, "A method needs a vector of parameters, the first being the value itself.");
  if (fields.length === 0) return list([params, ...body], at);
  const names = params.items.map(() => fresh(at));
  const own = [mapForm([keyword("keys", at), vector(fields, at)], at), names[0]];
  const bindings = [...own, ...params.items.flatMap((param, index) => [param, names[index]])];
  return list([vector(names, at), call("let", at, vector(bindings, at), ...body)], at);
}

function extension(type: Form, protocol: Form, methods: CollectionForm[], fields: Form[] = []): Form {
  const { at } = protocol;
  if (isSymbol(protocol, "Object"))
    malformed(protocol, "Methods of Object, such as toString, cannot be replaced. Write a function.");
  const arities = new Map<string, Form[]>();
  for (const method of methods) {
    const [head, ...rest] = method.items;
    const { name } = named(head, method);
    const bodies = rest[0]?.kind === "list" ? rest.map((form) => ("items" in form ? form.items : [form])) : [rest];
    arities.set(name, [...(arities.get(name) ?? []), ...bodies.map((body) => arity(body, fields, method.at))]);
  }
  const table = [...arities].flatMap(([name, bodies]) => [keyword(name, at), call("fn", at, ...bodies)]);
  return call("internal/extend", at, type, protocol, mapForm(table, at));
}

/** A type goes by its simple name, so that any class can be named, whether or not it has a value here. */
function typeKey(form: Form): Form {
  const name = form.kind === "literal" && form.value === null ? "nil" : named(form, form).name;
  return literal(name.slice(name.lastIndexOf(".") + 1), form.at);
}

const fieldsOf = (form: Form): SymbolForm[] =>
  form.kind === "vector"
    ? form.items.map((field) => named(field, form))
    : malformed(form, "A record needs a vector of field names.");

function defrecord([head, declared, ...specs]: Form[], at: number): Form {
  const type = named(head, head);
  const fields = fieldsOf(declared);
  const keys = fields.map(({ name }) => keyword(name, at));
  const given = fresh(at);
  const make = (values: Form): Form => call("internal/record", at, type, values);
  return call(
    "do",
    at,
    call("def", at, type, call("internal/record-type", at, literal(type.name, at), vector(keys, at))),
    call(
      "defn",
      at,
      symbol(`->${type.name}`, at),
      declared,
      make(
        mapForm(
          keys.flatMap((key, index) => [key, fields[index]]),
          at,
        ),
      ),
    ),
    call("defn", at, symbol(`map->${type.name}`, at), vector([given], at), make(given)),
    call("def", at, symbol(`${type.name}.`, at), symbol(`->${type.name}`, at)),
    ...sections(specs).map(([protocol, methods]) => extension(type, protocol, methods, fields)),
    type,
  );
}

function defprotocol([head, ...specs]: Form[], at: number): Form {
  const protocol = named(head, head);
  const functions = specs.flatMap((spec) => (spec.kind === "list" ? [named(spec.items[0], spec)] : []));
  return call(
    "do",
    at,
    call("def", at, protocol, call("internal/protocol", at, literal(protocol.name, at))),
    ...functions.map((fn) =>
      call("def", at, fn, call("internal/protocol-function", at, protocol, literal(fn.name, at))),
    ),
    call("quote", at, protocol),
  );
}

function defmulti([head, ...rest]: Form[], at: number): Form {
  if (isText(rest[0])) rest.shift();
  if (rest.length > 1 && rest[0].kind === "map") rest.shift();
  const [dispatch = malformed(head, "defmulti needs a dispatch function."), ...options] = rest;
  const fallback = pairs(options).find(([key]) => keywordName(key) === "default")?.[1] ?? keyword("default", at);
  return call("def", at, head, call("internal/multi", at, literal(named(head, head).name, at), dispatch, fallback));
}

function reify(specs: Form[], at: number): Form {
  const type = fresh(at);
  const extensions = sections(specs).map(([protocol, methods]) => extension(type, protocol, methods));
  const bindings = vector([type, call("internal/record-type", at, literal("reify", at), vector([], at))], at);
  return call("let", at, bindings, ...extensions, call("internal/record", at, type, literal(null, at)));
}

export const typeMacros: Macro[] = [
  macro(
    "defmulti",
    "[name dispatch & options]",
    "Defines a function that picks a method by the result of dispatch.",
    defmulti,
  ),
  macro(
    "defmethod",
    "[multi value & definition]",
    "Adds the method for one dispatch value, or for :default.",
    ([multi, tag, ...definition], at) => call("internal/add-method", at, multi, tag, call("fn", at, ...definition)),
  ),
  macro(
    "defprotocol",
    "[name & signatures]",
    "Defines functions that pick a method by their first argument's type.",
    defprotocol,
  ),
  macro(
    "defrecord",
    "[name fields & methods]",
    "Defines a type of map, with ->Name and map->Name to make one.",
    defrecord,
  ),
  macro("reify", "[& methods]", "A value that implements protocols.", reify),
  macro("extend-type", "[type & methods]", "Implements protocols for one type.", ([type, ...specs], at) =>
    call("do", at, ...sections(specs).map(([protocol, methods]) => extension(typeKey(type), protocol, methods))),
  ),
  macro(
    "extend-protocol",
    "[protocol & methods]",
    "Implements one protocol for several types.",
    ([protocol, ...specs], at) =>
      call("do", at, ...sections(specs).map(([type, methods]) => extension(typeKey(type), protocol, methods))),
  ),
];
