import { define } from "../builtin.ts";
import { exceptionClasses, Thrown, wrongType } from "../errors.ts";
import { toText } from "../values/print.ts";
import { isMap, look, type Value } from "../values/types.ts";
import { asInstance } from "./operands.ts";

const part = (name: string, doc: string, key: "data" | "message" | "cause") =>
  define(name, "[exception]", doc, (x: Value) => (look(x) instanceof Thrown ? (x as Thrown)[key] : null));

const messageOf = (x: Value): string | null => (x === null ? null : toText(x));

export const exceptions = [
  define(
    "ex-info",
    "[message data] [message data cause]",
    "An exception that carries a map.",
    (message: Value, data: Value, cause: Value = null) =>
      isMap(data) ? new Thrown("ExceptionInfo", messageOf(message), { data, cause }) : wrongType("a map", data),
  ),
  define(
    "Throwable->map",
    "[exception]",
    "The message and the data of the root cause, as :cause and :data.",
    (x: Value) => {
      let root = asInstance(x, Thrown, "an exception");
      while (root.cause instanceof Thrown) root = root.cause;
      return { cause: root.message, ...(root.data !== null && { data: root.data }) };
    },
  ),
  part("ex-data", "The map of an ex-info, or nil.", "data"),
  part("ex-message", "The exception's message, or nil.", "message"),
  part("ex-cause", "The exception that caused this one, or nil.", "cause"),
  ...[...exceptionClasses.keys()].map((name) =>
    define(
      `${name}.`,
      "[] [message] [message cause]",
      `A new ${name}.`,
      (message: Value = null, cause: Value = null) =>
        new Thrown(name, messageOf(message), { cause: message instanceof Thrown ? message : cause }),
    ),
  ),
];
