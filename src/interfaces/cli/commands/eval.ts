import type { Command } from "commander";
import { nameOf, readText, STDIN } from "../../../files/source.ts";
import { loadConfig, withRuntime } from "../config.ts";
import { addDataFlags, type DataFlags, dataFrom } from "../file-flags.ts";
import { addRunFlags, type RunFlags, runOptionsFrom } from "../flags.ts";
import { report } from "../report.ts";

type Flags = RunFlags & DataFlags & { file?: string };

export default function define(command: Command): void {
  command.argument("[program]", "PTC-Lisp source, or - for stdin").option("--file <file>", "read the program from it");
  addDataFlags(addRunFlags(command)).action(async (text: string | undefined, flags: Flags) => {
    if ((text === undefined) === (flags.file === undefined))
      throw new Error("Give one program: as an argument, as - for stdin, or with --file.");
    const path = text === STDIN ? STDIN : flags.file;
    const config = await loadConfig(command);
    const options = { data: await dataFrom(flags, config.limits, path), ...(await runOptionsFrom(flags)) };
    const program =
      path === undefined
        ? { name: "program", source: text as string }
        : { name: nameOf(path), source: await readText(path) };
    await withRuntime(config, async (runtime, signal) =>
      report(await runtime.eval(program.source, { ...options, signal }), { ...flags, host: runtime.host }, program),
    );
  });
}
