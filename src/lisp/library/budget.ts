import { define } from "../builtin.ts";
import { ask } from "../suspension.ts";

export const budget = [
  define(
    "budget/remaining",
    "[]",
    "What the mission has left: {:turns :tool-calls :model-calls :cost :wall-ms :tokens {:remaining :input :output :total} :depth {:current :max}}. A limit that is not set reads as a very large number.",
    () => ask("budget", "budget/remaining", {}),
    { gate: true },
  ),
];
