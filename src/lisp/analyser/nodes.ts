import type { Builtin } from "../builtin.ts";
import type { Form } from "../forms.ts";
import type { Reach, Value } from "../values/types.ts";

/** A local name. Its number is all of it that reaches the generated code. */
export interface Binding {
  readonly id: number;
  readonly name: string;
  /** How many functions enclose it. */
  readonly level: number;
  /** What it is bound to, where that cannot vary. */
  init?: Node;
}

export interface Arity {
  params: Binding[];
  variadic: boolean;
  recurs: boolean;
  body: Node;
}

export interface FnNode {
  kind: "fn";
  name: string;
  arities: Arity[];
  self: Binding | undefined;
  form: Form;
  /** The outer locals and the definitions that it refers to. */
  captures: Set<Binding>;
  globals: Set<string>;
  reach: Reach;
}

export interface GlobalNode {
  kind: "global";
  name: string;
  at: number;
  /** Set when calls of it were compiled without a way to suspend. */
  assumedPlain?: boolean;
}

export interface CallNode {
  kind: "call";
  callee: Node;
  args: Node[];
  at: number;
}

export interface Handler {
  className: string;
  binding: Binding;
  body: Node;
}

/** A program with its macros expanded and its names resolved. */
export type Node =
  | { kind: "constant"; value: Value }
  | { kind: "local"; binding: Binding }
  | GlobalNode
  | { kind: "data"; name: string; at: number }
  | { kind: "tool"; name: string; at: number }
  | { kind: "builtin"; builtin: Builtin }
  | { kind: "vector" | "map" | "set"; items: Node[] }
  | { kind: "if"; test: Node; yes: Node; no: Node }
  | { kind: "do"; body: Node[] }
  | { kind: "let" | "loop"; bindings: [Binding, Node][]; body: Node }
  | { kind: "recur"; args: Node[] }
  /** A reduction whose step is written in place. */
  | { kind: "fold"; total: Binding; item: Binding; initial: Node; coll: Node; body: Node; at: number }
  | { kind: "def"; name: string; value: Node | undefined; once: boolean; doc: string | undefined }
  | { kind: "try"; body: Node; handlers: Handler[]; cleanup: Node | undefined }
  | FnNode
  | CallNode;

export const NIL: Node = { kind: "constant", value: null };
