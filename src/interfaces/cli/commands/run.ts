import type { Command } from "commander";
import type { RuntimeOptions } from "../../../api/options.ts";
import { type DataMap, isDataMap } from "../../../data/data.ts";
import { readText } from "../../../files/source.ts";
import { workflow as workflowOf } from "../../../tools/workflow.ts";
import { loadConfig, withRuntime } from "../config.ts";
import { addDataFlags, type DataFlags, dataFrom } from "../file-flags.ts";
import { addRunFlags, jsonOrFile, type RunFlags, runOptionsFrom } from "../flags.ts";
import { requireConfig } from "../location.ts";
import { report } from "../report.ts";

type Flags = RunFlags & DataFlags & { input?: string };

const WORKFLOW = /\.(clj|lisp|ptc)$/i;

async function argumentsFrom(flags: Flags, config: RuntimeOptions): Promise<DataMap> {
  const data = await dataFrom(flags, config.limits, flags.input);
  const input = flags.input === undefined ? {} : await jsonOrFile("--input", flags.input);
  if (!isDataMap(input)) throw new Error('--input must be a JSON object of named arguments, as in {"ticket": 81}.');
  const twice = Object.keys(data).find((name) => Object.hasOwn(input, name));
  if (twice) throw new Error(`${twice} is given by both --input and --data.`);
  return { ...input, ...data };
}

export default function define(command: Command): void {
  command
    .argument("<agent>", "the name of an agent in the config, or a .clj workflow")
    .option("--input <json|file>", "its arguments, as a JSON object, a file that holds one, or - for stdin");
  addDataFlags(addRunFlags(command)).action(async (name: string, flags: Flags) => {
    const config = await loadConfig(command);
    const workflow = WORKFLOW.test(name) ? workflowOf(await readText(name), name) : undefined;
    const args = await argumentsFrom(flags, config);
    if (!workflow) requireConfig(command);
    const options = await runOptionsFrom(flags);
    const source = (workflow ?? config.agents?.[name])?.program;
    await withRuntime(config, async (runtime, signal) => {
      const outcome = await runtime.runOutcome(workflow ?? name, args, { ...options, signal });
      await report(outcome, { ...flags, host: runtime.host }, source === undefined ? undefined : { name, source });
    });
  });
}
