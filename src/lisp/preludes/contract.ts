import type { Data } from "../../data/data.ts";
import { Thrown } from "../errors.ts";
import { machine } from "../machine.ts";
import { conform, problemsText } from "../signatures/conform.ts";
import { parseSignature } from "../signatures/parse.ts";
import type { Type } from "../signatures/type.ts";
import { drive, type Steps } from "../suspension.ts";
import { Exporter } from "../values/export.ts";
import { type Fn, type Value, WAITING } from "../values/types.ts";
import type { Definition } from "./outline.ts";

/** A function passes for `:fn`, as its source would. */
class CheckExporter extends Exporter {
  override export(value: Value, depth = 0): Data {
    return typeof value === "function" ? "#function" : super.export(value, depth);
  }
}

/**
 * An export that checks its arguments and its result. The signature's parameters are the function's own, in order,
 * unless the function takes one map of them, as a tool does.
 */
export function withContract(qualified: string, { usage, signature = "" }: Definition, fn: Fn): Fn {
  const { params, returns } = parseSignature(signature);
  const names = params.fields.map(({ name }) => name);
  const takesMap = /^\[\{.*\}\]$/s.test(usage) || (names.length > 1 && /^\[[^\s\]]+\]$/.test(usage));
  const check = (type: Type, value: Value, reason: string, what: string): void => {
    const exporter = new CheckExporter(machine.running.memoryBytes, true);
    const { problems } = conform(type, exporter.export(value), "result");
    if (exporter.references) machine.running.departs?.();
    if (problems.length === 0 || exporter.references) return;
    const message = `${qualified} ${what}: ${problemsText(problems)}.`;
    throw new Thrown("IllegalArgumentException", message, { reason, hint: `Its signature is ${signature}` });
  };
  function* call(args: Value[]): Steps {
    const named = takesMap
      ? (args[0] ?? {})
      : Object.fromEntries(names.slice(0, args.length).map((name, index) => [name, args[index]]));
    check(params, named, "invalid-arguments", "was not called");
    const result = fn(...args);
    const value = result === WAITING ? yield : result;
    check(returns, value, "invalid-result", "gave a value that does not fit");
    return value;
  }
  return Object.assign((...args: Value[]) => drive(call(args)), { reach: fn.reach, origin: fn.origin });
}
