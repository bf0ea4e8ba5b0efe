import type { Command } from "commander";
import { withRuntime } from "../config.ts";
import { report } from "../report.ts";

export default function define(command: Command): void {
  command
    .argument("<program>", "PTC-Lisp source")
    .option("--json", "print the whole outcome")
    .action((program: string, flags: { json?: boolean }) =>
      withRuntime(command, async (runtime) => report(await runtime.eval(program), flags)),
    );
}
