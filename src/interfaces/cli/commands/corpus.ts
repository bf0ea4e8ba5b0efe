import { type Command, InvalidArgumentError, Option } from "commander";
import type { CorpusFilter } from "../../../api/corpus.ts";
import { replayCorpus } from "../../../api/replay-corpus.ts";
import type { CompareOptions } from "../../../evaluation/corpus/compare.ts";
import { replaceFile } from "../../../evaluation/corpus/files.ts";
import { junitXml } from "../../../evaluation/corpus/junit.ts";
import { replayText } from "../../../evaluation/corpus/replay.ts";
import { compareText } from "../compare-text.ts";
import { loadConfig, withRuntime, withStoredRuntime } from "../config.ts";
import { positiveInteger } from "../flags.ts";
import { exitWhenDone } from "../lifetime.ts";
import { emit, emitJson, printable, printableLines, tell } from "../terminal.ts";

const FAILED_EXIT = 1;

type Json = { json?: boolean };

function rate(text: string): number {
  const value = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (!/\d/.test(text) || !(value >= 0 && value <= 1)) throw new InvalidArgumentError("Write it as in 0.9 or 90%.");
  return value;
}

async function add(
  command: Command,
  [first, second]: (string | undefined)[],
  { json, all, ...filter }: CorpusFilter & Json & { all?: boolean },
) {
  const [mission, folder] = second === undefined ? [undefined, first as string] : [first, second];
  if (mission === undefined && !all && Object.keys(filter).length === 0)
    throw new Error("Name a mission and a folder, or give a folder with --all or a filter.");
  const { added, refused } = await withStoredRuntime(command, (runtime) =>
    runtime.corpus.add(folder, { ...filter, mission }),
  );
  if (json) emitJson({ added, refused });
  else for (const { file } of added) emit(printable(file));
  for (const one of json ? [] : refused) tell(`${one.mission} was not added. ${one.reason}`);
  if (added.length + refused.length === 0) tell("No mission matches.");
  if (refused.length > 0 || added.length === 0) process.exitCode = FAILED_EXIT;
}

export default function define(command: Command): void {
  command
    .command("add")
    .description("write missions to a folder, redacted and checked to replay")
    .usage("[options] [mission] <folder>")
    .argument("<mission>", "a mission's id; leave it out to add by filter")
    .argument("[folder]", "the corpus")
    .option("--all", "every mission that returned")
    .option("--agent <name>", "only this agent's")
    .option("--tenant <name>", "only this tenant's")
    .addOption(new Option("--state <state>", "only in this state").choices(["returned", "subject-failure"]))
    .option("--limit <number>", "the most to add", positiveInteger)
    .option("--newest-first", "in place of oldest first")
    .option("--json", "print JSON")
    .action((first: string, second: string | undefined, flags) => add(command, [first, second], flags));

  command
    .command("replay")
    .description("run the recorded programs against the recorded results, with no model, tool or network")
    .argument("<folder>", "the corpus")
    .option("--junit <file>", "also write JUnit XML")
    .option("--json", "print JSON")
    .action(async (folder: string, { junit, json }: Json & { junit?: string }) => {
      exitWhenDone();
      const report = await replayCorpus(folder, await loadConfig(command));
      if (junit !== undefined) await replaceFile(junit, junitXml(report));
      if (json) emitJson(report);
      else emit(printableLines(replayText(report)));
      if (!report.ok) process.exitCode = FAILED_EXIT;
    });

  command
    .command("compare")
    .description("have a model write new programs for the recorded missions, and grade them; no tool is called")
    .argument("<folder>", "the corpus")
    .requiredOption("--model <alias>", "an alias from the config, or provider:id")
    .option("--baseline <alias>", "another to run on the same missions (default: the recording itself)")
    .option("--runs <number>", "of each mission (default: --candidates, or 1)", positiveInteger)
    .option(
      "--candidates <n>",
      "also score votes among the runs, for each size up to this and each quorum",
      positiveInteger,
    )
    .option("--min-pass <rate>", "the pass rate below which this fails (default: 1)", rate)
    .option("--concurrency <number>", "runs in flight (default: 8)", positiveInteger)
    .option("--json", "print JSON, with every run's programs")
    .action((folder: string, { json, ...options }: CompareOptions & Json) =>
      withRuntime(command, async (runtime) => {
        const report = await runtime.corpus.compare(folder, options);
        if (json) emitJson(report);
        else emit(printableLines(compareText(report)));
        if (!report.ok) process.exitCode = FAILED_EXIT;
      }),
    );
}
