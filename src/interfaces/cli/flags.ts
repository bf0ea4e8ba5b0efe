import { type Command, InvalidArgumentError, Option } from "commander";
import type { RunOptions } from "../../api/options.ts";
import type { Data } from "../../data/data.ts";
import { DEFAULT_LIMITS, type Limits, withLimits } from "../../engine/limits.ts";
import { jsonRow, valueOrThrow } from "../../files/json.ts";
import { readData } from "../../files/read.ts";

// Flags that several commands share. Each group has a function that declares it and one that reads it.

export interface RunFlags {
  mission?: string;
  model?: string;
  dryRun?: boolean;
  candidates?: number;
  start?: "all" | "quorum";
  full?: boolean;
  tenant?: string;
  context?: string;
  label?: Record<string, string>;
  limit?: Partial<Limits>;
  json?: boolean;
}

export function pair(text: string, example: string): [string, string] {
  const at = text.indexOf("=");
  if (at < 1 || at === text.length - 1) throw new InvalidArgumentError(`Write it as in ${example}.`);
  return [text.slice(0, at), text.slice(at + 1)];
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("It must be a whole number, at least 1.");
  return Number(text);
}

export const wholeNumber =
  (least: number, most: number) =>
  (text: string): number => {
    if (!/^-?\d+$/.test(text) || Number(text) < least || Number(text) > most)
      throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
    return Number(text);
  };

export const portNumber = wholeNumber(0, 65_535);

function addLimit(text: string, earlier: Partial<Limits> = {}): Partial<Limits> {
  const [name, value] = pair(text, "--limit cpuMs=10000");
  const limits = { ...earlier, [name]: Number(value) };
  withLimits(DEFAULT_LIMITS, limits);
  return limits;
}

export function addLabel(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [name, value] = pair(text, "--label customer=c-7");
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`${name} is given twice.`);
  return { ...earlier, [name]: value };
}

/** Declares how missions run. A command that starts many of them leaves out `--mission`. */
export function addRunFlags(command: Command, { mission = true } = {}): Command {
  if (mission) command.option("--mission <id>", "an id under which it resumes, and is never done twice");
  return command
    .option("--model <alias>", "an alias from the config, or provider:id")
    .option("--dry-run", "hold its writes in a plan")
    .option("--candidates <n>", "have this many programs written, and act on what most agree on", positiveInteger)
    .addOption(
      new Option("--start <which>", "of the candidates: all, or a quorum and more as they disagree").choices([
        "all",
        "quorum",
      ]),
    )
    .option("--full", "shorten nothing in a plan or a vote")
    .option("--tenant <name>", "scopes mission ids, keys and plans")
    .option("--context <json|file>", "stored, given to tools and hidden from the model")
    .option("--label <name=value>", "to find or erase it by (repeatable)", addLabel)
    .option("--limit <name=value>", "change a limit (repeatable)", addLimit)
    .option("--json", "print the whole outcome");
}

/** The value of a flag that takes JSON or the name of a file that holds it. */
export async function jsonOrFile(flag: string, given: string): Promise<Data> {
  const row = jsonRow(given, 1);
  if ("value" in row || /^\s*[[{"]/.test(given)) return valueOrThrow(flag, row);
  return readData(given, { format: "json" });
}

export async function runOptionsFrom(flags: RunFlags): Promise<RunOptions> {
  const { mission, model, dryRun, candidates: n, start, tenant, limit: limits } = flags;
  if (start && n === undefined) throw new Error("--start needs --candidates.");
  const context = flags.context === undefined ? undefined : await jsonOrFile("--context", flags.context);
  return {
    ...(mission !== undefined && { mission }),
    ...(n !== undefined && { candidates: start ? { n, start } : n }),
    model,
    dryRun,
    tenant,
    context,
    ...(flags.label && { labels: flags.label }),
    limits,
  };
}
