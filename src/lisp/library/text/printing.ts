import { define, stepwise } from "../../builtin.ts";
import { allocate } from "../../machine.ts";
import { current, type Steps } from "../../suspension.ts";
import { get } from "../../values/access.ts";
import { toDisplay, toSource, toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import {
  type Fn,
  isMap,
  isSequential,
  isVector,
  type KeyValue,
  LispSet,
  look,
  type Value,
  WAITING,
} from "../../values/types.ts";
import { print } from "../control.ts";
import { joinText } from "../operands.ts";
import { format } from "./format.ts";

const MARGIN = 72;

/** What does not fit before the margin gets a line for each item. */
function pretty(value: Value, column: number): string {
  const flat = toSource(value);
  if (column + flat.length < MARGIN || !(isMap(value) || isSequential(value) || value instanceof LispSet)) return flat;
  const [open, close] = isMap(value) ? "{}" : isVector(value) ? "[]" : value instanceof LispSet ? ["#{", "}"] : "()";
  const indent = `\n${" ".repeat(column + open.length)}`;
  const entry = ([key, item]: KeyValue): string => {
    const line = `${toSource(key)} ${toSource(item)}`;
    return column + line.length + 2 < MARGIN ? line : toSource(key) + indent + pretty(item, column + 1);
  };
  const lines = toArray(value).map((item) =>
    isMap(value) ? entry(item as KeyValue) : pretty(item, column + open.length),
  );
  return open + joinText(lines, isMap(value) ? `,${indent}` : indent) + close;
}

function printTable(first: Value, second?: Value): null {
  const rows = toArray(second === undefined ? first : second);
  if (rows.length === 0) return null;
  const keys = second === undefined ? toArray(rows[0]).map((entry) => (look(entry) as KeyValue)[0]) : toArray(first);
  allocate(rows.length * keys.length * 32);
  const cells = [keys, ...rows.map((row) => keys.map((key) => get(row, key)))].map((row) => row.map(toText));
  const widths = keys.map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  allocate(widths.reduce((sum, width) => sum + width, 0) * cells.length);
  const [header, ...body] = cells.map(
    (row) => `| ${row.map((cell, column) => cell.padStart(widths[column])).join(" | ")} |`,
  );
  return print(
    joinText(["", header, `|-${widths.map((width) => "-".repeat(width)).join("-+-")}-|`, ...body, ""], "\n"),
  );
}

function* capture(f: Fn): Steps {
  const { branch } = current;
  const outer = branch.captured;
  const captured: string[] = [];
  branch.captured = captured;
  try {
    if (f() === WAITING) yield;
  } finally {
    branch.captured = outer;
  }
  return joinText(captured);
}

export const withOutStr = define("internal/with-out-str", "[f]", "The body of a with-out-str.", stepwise(capture));

const spaced =
  (show: (value: Value) => string, end: string) =>
  (...values: Value[]): string =>
    joinText(values.map(show), " ") + end;

const PRINTERS = [
  ["pr", "as the reader would take them", spaced(toSource, "")],
  ["prn", "as the reader would take them, and a newline", spaced(toSource, "\n")],
  ["print", "for people to read", spaced(toDisplay, "")],
] as const;

export const printing = [
  ...PRINTERS.flatMap(([name, how, show]) => [
    define(name, "[& xs]", `Prints the values ${how}.`, (...values: Value[]) => print(show(...values))),
    define(`${name}-str`, "[& xs]", `What ${name} would print.`, show),
  ]),
  define("println-str", "[& xs]", "What println would print.", spaced(toDisplay, "\n")),
  define("printf", "[template & args]", "Prints what format gives.", (template: Value, ...args: Value[]) =>
    print(format(template, args)),
  ),
  define("newline", "[]", "Prints a newline.", () => print("\n")),
  define("flush", "[]", "Does nothing, as nothing is buffered.", () => null),
  define(
    "clojure.pprint/pprint",
    "[x]",
    "Prints a value over several lines.",
    (x: Value) => print(`${pretty(x, 0)}\n`),
    { aliases: ["pprint", "pp/pprint", "pprint/pprint"] },
  ),
  define("clojure.pprint/print-table", "[rows] [keys rows]", "Prints maps as a table.", printTable, {
    aliases: ["print-table", "pp/print-table", "pprint/print-table"],
  }),
];
