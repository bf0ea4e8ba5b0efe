import { parseArgs } from "node:util";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type DataMap, setKey } from "../../data/data.ts";
import { DATE_ORDERS } from "../../data/dates.ts";
import { DEFAULT_LIMITS, type Limits } from "../../engine/limits.ts";
import { readData } from "../../files/read.ts";
import { FileError, FORMATS, type ReadOptions, STDIN } from "../../files/source.ts";
import { pair, positiveInteger, type RunFlags } from "./flags.ts";

/** A flag's value, for the `--data` file of this name or else for every file. */
interface Setting {
  name: string | undefined;
  value: unknown;
}

export type DataFlags = { [Key in keyof ReadOptions]?: Setting[] } & { data?: [name: string, path: string][] };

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

const namesOf = (names: string): string[] => names.split(",");

const fileOptions = (): Option[] => [
  new Option("--format <format>", "of data files, in place of their extension").choices(FORMATS),
  new Option("--decimal <mark>", "a table's decimal mark").choices(["point", "comma"]),
  new Option("--dates <order>", "how a table's dates are written").choices([...DATE_ORDERS, "serial", "keep"]),
  new Option("--extra-rows <choice>", "a table's totals, units or notes").choices(["skip", "keep"]),
  new Option("--delimiter <character>", "between a table's cells").argParser(delimiterOf),
  new Option("--header-line <number>", "the line that names a table's columns").argParser(positiveInteger),
  new Option("--columns <names>", "names for a table's columns, with commas between").argParser(namesOf),
  new Option("--sheet <name>", "the sheet to read of a workbook"),
  new Option("--text-columns <names>", "columns to keep as text, with commas between").argParser(namesOf),
  new Option("--encoding <name>", "of data files that are not UTF-8"),
];

/** Declares what settles an ambiguous file. The parsed flags are `ReadOptions` as they stand. */
export function addFileFlags(command: Command): Command {
  for (const option of fileOptions()) command.addOption(option);
  return command;
}

/** The `--data` name that a value starts with. The whole command line is searched, since that flag may come later. */
function nameIn(text: string): string | undefined {
  const { data = [] } = parseArgs({ options: { data: { type: "string", multiple: true } }, strict: false }).values;
  return data.map((given) => String(given).split("=")[0]).find((name) => text.startsWith(`${name}=`));
}

/** Declares `--data`, and the same flags as `addFileFlags`, whose values may start with `NAME=`. */
export function addDataFlags(command: Command): Command {
  command.option("--data <name=file>", "an input from a file, or from - for stdin (repeatable)", addData);
  for (const option of fileOptions()) {
    const parse = option.parseArg ?? ((text: string) => text);
    option.argParser((text, earlier: Setting[] = []) => {
      const name = nameIn(text);
      return [...earlier, { name, value: parse(name === undefined ? text : text.slice(name.length + 1), undefined) }];
    });
    command.addOption(option);
  }
  return command.addHelpText("after", "\nTo set a flag for one --data file, name it: --encoding bank=windows-1252");
}

function readOptionsFor(file: string, flags: DataFlags): ReadOptions {
  return Object.fromEntries(
    fileOptions().map((option) => {
      const key = option.attributeName() as keyof ReadOptions;
      const given = (scope?: string): Setting | undefined => flags[key]?.findLast(({ name }) => name === scope);
      return [key, (given(file) ?? given())?.value];
    }),
  );
}

/** Advice that suits one file would misread the others in silence, so it names the file that it is for. */
function adviceFor(name: string, message: string): string {
  const flag = /--(?:encoding|dates|decimal|extra-rows|format) (?!or\b)|--header-line (?=\d)/g;
  const named = message.replace(flag, (given) => `${given}${name}=`);
  return named === message && message.includes(" --")
    ? `${message} To set a flag for this file alone, start its value with ${name}=`
    : named;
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
  for (const [name, path] of files) {
    const value = await readData(path, readOptionsFor(name, flags), maxBytes).catch((error) => {
      if (error instanceof FileError && files.length > 1) error.message = adviceFor(name, error.message);
      throw error;
    });
    setKey(data, name, value);
  }
  return data;
}
