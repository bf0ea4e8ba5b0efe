import { define } from "../builtin.ts";
import { raise, wrongType } from "../errors.ts";
import { machine } from "../machine.ts";
import { ask } from "../suspension.ts";
import type { Result, Value } from "../values/types.ts";

/** The analyser quotes the name. The proposal is only journalled: mining finds it, if the mission returns. */
function propose(name: Value, doc: Value = null): Result {
  if (doc !== null && typeof doc !== "string") return wrongType("a docstring", doc);
  if (typeof name !== "string" || !machine.running.definitions?.(name).length)
    return raise(
      "IllegalArgumentException",
      "propose-skill takes the name of one of the program's own functions.",
      "Define it with defn first.",
    );
  return ask("propose-skill", name, { doc });
}

export const skills = [
  define(
    "propose-skill",
    "[name] [name doc]",
    "Proposes a function made with defn for later missions to use, once a person has reviewed it. Gives nil.",
    propose,
    { gate: true },
  ),
];
