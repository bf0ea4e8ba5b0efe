import { type Command, InvalidArgumentError, Option } from "commander";
import type { RunOptions } from "../../api/options.ts";
import { type Data, type DataMap, setKey } from "../../data/data.ts";
import { DATE_ORDERS } from "../../data/dates.ts";
import { DEFAULT_LIMITS, type Limits, withLimits } from "../../engine/limits.ts";
import { jsonRow, valueOrThrow } from "../../files/json.ts";
import { readData } from "../../files/read.ts";
import { FORMATS, type ReadOptions, STDIN } from "../../files/source.ts";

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

export interface DataFlags extends ReadOptions {
  data?: [name: string, path: string][];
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

function addData(text: string, earlier: [string, string][] = []): [string, string][] {
  const [name, path] = pair(text, "--data orders=orders.csv");
  if (earlier.some(([other]) => other === name)) throw new InvalidArgumentError(`${name} is given twice.`);
  return [...earlier, [name, path]];
}

function delimiterOf(text: string): string {
  if (text === "tab" || text === "\\t") return "\t";
  if (!/^[^"\r\n]$/.test(text)) throw new InvalidArgumentError("It must be one character, or the word tab.");
  return text;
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

/** Declares what settles an ambiguous file. The parsed flags are `ReadOptions` as they stand. */
export function addFileFlags(command: Command): Command {
  return command
    .addOption(new Option("--format <format>", "of data files, in place of their extension").choices(FORMATS))
    .addOption(new Option("--decimal <mark>", "a table's decimal mark").choices(["point", "comma"]))
    .addOption(
      new Option("--dates <order>", "how a table's dates are written").choices([...DATE_ORDERS, "serial", "keep"]),
    )
    .addOption(new Option("--extra-rows <choice>", "a table's totals, units or notes").choices(["skip", "keep"]))
    .option("--delimiter <character>", "between a table's cells", delimiterOf)
    .option("--header-line <number>", "the line that names a table's columns", positiveInteger)
    .option("--columns <names>", "for a table with no header, with commas between", (names) => names.split(","))
    .option("--sheet <name>", "the sheet to read of a workbook")
    .option("--text-columns <names>", "columns to keep as text, with commas between", (names) => names.split(","))
    .option("--encoding <name>", "of data files that are not UTF-8");
}

export const addDataFlags = (command: Command): Command =>
  addFileFlags(command.option("--data <name=file>", "an input from a file, or from - for stdin (repeatable)", addData));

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

/** `others` are the command's other arguments that may name stdin, which only one can have. */
export async function dataFrom(
  flags: DataFlags & RunFlags,
  configured: Partial<Limits> | undefined,
  ...others: (string | undefined)[]
): Promise<DataMap> {
  const { data: files = [] } = flags;
  if ([...files.map(([, path]) => path), flags.context, ...others].filter((path) => path === STDIN).length > 1)
    throw new Error("Only one input can come from stdin.");
  const maxBytes = flags.limit?.valueBytes ?? configured?.valueBytes ?? DEFAULT_LIMITS.valueBytes;
  const data: DataMap = {};
  for (const [name, path] of files) setKey(data, name, await readData(path, flags, maxBytes));
  return data;
}
