import { define, stepwise } from "../builtin.ts";
import { Thrown, wrongType } from "../errors.ts";
import { Halt, machine, spend } from "../machine.ts";
import { current, type Steps, waitFor } from "../suspension.ts";
import { zipped } from "../values/joined.ts";
import { toDisplay } from "../values/print.ts";
import { sequenceOf, toArray } from "../values/sequence.ts";
import { type Fn, type Result, type Value, WAITING } from "../values/types.ts";
import { maySuspend } from "./stage.ts";

function halt(kind: "return" | "fail", value: Value): never {
  throw new Halt(kind, value);
}

function* inParallel(calls: (() => Result)[], callbacks: readonly Fn[]): Steps {
  spend(calls.length);
  if (!callbacks.some(maySuspend) || calls.length === 0) {
    return sequenceOf(calls.map((call) => call() as Value));
  }
  const result = waitFor({ fork: calls });
  return result === WAITING ? yield : result;
}

function pmap(f: Fn, ...colls: Value[]): Steps {
  const calls = toArray(zipped(colls)).map((row) => () => f(...(row as Value[])));
  return inParallel(calls, [f]);
}

export function print(text: string): null {
  if (current.branch.captured) current.branch.captured.push(text);
  else machine.running.print(text);
  return null;
}

export const control = [
  define("return", "[value]", "Ends the mission with this value.", (value: Value) => halt("return", value), {
    carries: "all",
  }),
  define("fail", "[reason]", "Ends the mission as a failure, with this reason.", (reason: Value) =>
    halt("fail", reason),
  ),
  define("throw", "[exception]", "Throws an exception, such as one made by ex-info.", (exception: Value) => {
    if (exception instanceof Thrown) throw exception;
    return wrongType("an exception", exception, 'Make one with (ex-info "message" {}).');
  }),
  define("pmap", "[f coll & colls]", "Like map, but its tool and agent calls run in parallel.", stepwise(pmap)),
  define(
    "pcalls",
    "[& fs]",
    "Calls functions of no arguments in parallel and gives their results in order.",
    stepwise((...calls: Fn[]) => inParallel(calls, calls)),
  ),
  define("println", "[& xs]", "Prints a line that is shown with the turn's result.", (...values: Value[]) =>
    print(`${values.map(toDisplay).join(" ")}\n`),
  ),
];
