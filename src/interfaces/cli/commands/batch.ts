import { statSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import type { Runtime } from "../../../api/runtime.ts";
import type { RowResult } from "../../../cluster/batches/options.ts";
import type { BatchProgress, RowStatus } from "../../../cluster/batches/record.ts";
import { columnOf, missingColumn } from "../../../cluster/batches/rows.ts";
import { type Data, isDataMap } from "../../../data/data.ts";
import { didYouMean } from "../../../data/suggest.ts";
import { readRows } from "../../../files/read.ts";
import { FileError, isPipe, type ReadOptions, STDIN } from "../../../files/source.ts";
import { storeOpener } from "../../../ledger/stores/open.ts";
import type { Agent } from "../../../tools/agent.ts";
import { noteOn, openResults } from "../batch-output.ts";
import { ProgressBar, summaryText } from "../batch-progress.ts";
import { loadConfig, withRuntime } from "../config.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { addFileFlags } from "../file-flags.ts";
import { addRunFlags, pair, positiveInteger, type RunFlags, runOptionsFrom, wholeNumber } from "../flags.ts";
import { requireConfig } from "../location.ts";
import { emitJson } from "../terminal.ts";

interface Flags extends RunFlags, ReadOptions {
  idColumn?: string;
  out?: string;
  name?: string;
  concurrency?: number;
  priority?: number;
  budget?: Record<string, number>;
  attempts?: number;
  failover?: string[];
  work?: boolean;
}

const MOST_NOTES = 50;
/** A note for each of these would crowd out the rows that went wrong. */
const UNREMARKABLE: RowStatus[] = ["returned", "planned", "paused"];
/** The exit code is that of the first of these that any row has. */
const GRAVEST = [
  "in-doubt",
  "runtime-failure",
  "provider-failure",
  "subject-failure",
  "invalid",
  "diverged",
  "planned",
  "cancelled",
] as const;

function addBudget(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [name, amount] = pair(text, "--budget cost=5");
  if (!(Number(amount) >= 0)) throw new InvalidArgumentError("Its amount must be a number, at least 0.");
  return { ...earlier, [name]: Number(amount) };
}

function exitCodeOf({ state, counts }: BatchProgress): number {
  if (state !== "finished") return EXIT_CODES[state === "paused" ? "provider-failure" : "cancelled"];
  const gravest = GRAVEST.find((status: RowStatus) => counts[status]) ?? "returned";
  return EXIT_CODES[gravest === "invalid" ? "subject-failure" : gravest];
}

const statOf = (path: string | undefined) =>
  path && path !== STDIN ? statSync(path, { throwIfNoEntry: false }) : undefined;

/** Reads a file through once, so that a fault of the whole file is found before any row is run. */
async function survey(path: string, flags: Flags): Promise<{ total: number; sample: Data }> {
  const { idColumn } = flags;
  let [total, sample, hasId]: [number, Data, boolean] = [0, null, false];
  for await (const row of readRows(path, flags)) {
    total++;
    if (!("value" in row) || hasId) continue;
    sample = row.value;
    hasId = idColumn === undefined || (isDataMap(sample) && columnOf(sample, idColumn) !== undefined);
  }
  if (idColumn !== undefined && sample !== null && !hasId) throw new FileError(path, missingColumn(idColumn, sample));
  return { total, sample };
}

/**
 * A cell such as 1042 stays text where the agent wants a string, and so does an id that is not one of its parameters.
 * Where it wants a decimal, 12.50 keeps its digits.
 */
function optionsFor({ signature }: Agent, flags: Flags, sample: Data): ReadOptions {
  const { idColumn, textColumns = [] } = flags;
  const spelled = (name: string): string => (isDataMap(sample) && columnOf(sample, name)) || name;
  const { fields, open } = signature.input.type;
  const ofKind = (kind: string): string[] =>
    fields.filter(({ type }) => type.kind === kind).map(({ name }) => spelled(name));
  const takesRow = open || fields.some(({ type }) => ["map", "object", "any"].includes(type.kind));
  const isOnlyId =
    idColumn !== undefined && !takesRow && fields.every(({ name }) => spelled(name) !== spelled(idColumn));
  return {
    ...flags,
    textColumns: [...textColumns, ...(isOnlyId ? [spelled(idColumn)] : [])],
    stringColumns: ofKind("string"),
    decimalColumns: ofKind("decimal"),
  };
}

/** A mistyped alias would otherwise come to light only when the one before it had failed. */
function checkFailover({ failover = [] }: Flags, aliases: string[]): void {
  const unknown = failover.find((alias) => !alias.includes(":") && !aliases.includes(alias));
  if (unknown !== undefined) throw new Error(`There is no model alias ${unknown}.${didYouMean(unknown, aliases)}`);
}

async function runBatch(
  runtime: Runtime,
  name: string,
  path: string,
  flags: Flags,
  signal: AbortSignal,
): Promise<void> {
  const { agent } = runtime.find(name);
  const [input, output] = [statOf(path), statOf(flags.out)];
  if (input && input.ino === output?.ino && input.dev === output.dev)
    throw new Error("--out cannot be the input file.");
  const { total, sample = null } = isPipe(path) ? { total: undefined } : await survey(path, flags);
  const rows = readRows(path, optionsFor(agent, flags, sample));
  const options = await runOptionsFrom(flags);
  const results = await openResults(flags.out, agent);
  const bar = new ProgressBar();
  let notes = 0;
  const onResult = (result: RowResult): Promise<void> => {
    const { line, status } = result;
    if (!UNREMARKABLE.includes(status) && ++notes <= MOST_NOTES)
      bar.say(`line ${line}: ${status}: ${noteOn(result) ?? result.id}`);
    return results.write(result);
  };
  try {
    if (flags.work) await runtime.worker();
    else if (
      storeOpener(runtime.host.database.location).server &&
      !(await runtime.cluster.workers()).some(({ alive }) => alive)
    )
      bar.say("No worker is running. Start `onceover worker`, or add --work to run the rows here.");
    const { idColumn, concurrency, priority, budget, attempts, failover: models } = flags;
    const settings = {
      name: flags.name,
      idColumn,
      concurrency,
      priority,
      budget,
      retry: { attempts, models },
      total,
      signal,
    };
    const summary = await runtime.batch(name, rows, {
      ...options,
      ...settings,
      onResult,
      onProgress: (progress) => bar.show(progress),
    });
    if (notes > MOST_NOTES) bar.say(`${notes - MOST_NOTES} more rows went wrong. They are in the results.`);
    bar.say(summaryText(summary));
    if (flags.json) emitJson(summary);
    process.exitCode = exitCodeOf(summary);
  } finally {
    await results.close();
  }
}

export default function define(command: Command): void {
  command
    .argument("<agent>", "the agent to run on each row")
    .argument("<file>", "CSV, TSV, JSON or JSON Lines, or - for stdin")
    .option("--id-column <name>", "the column that identifies a row (default: all that it holds)")
    .option("--out <file>", "the results, as .jsonl, .csv or .tsv (default: JSON Lines on stdout)")
    .option("--name <name>", "rows that finished under this name are skipped (default: the agent's)")
    .option("--concurrency <n>", "the most rows queued or running at once (default: 256)", positiveInteger)
    .option("--priority <n>", "lower runs first (default: 10, where other missions have 0)", wholeNumber(-1000, 1000))
    .option("--budget <name=amount>", "cost, tokens or modelCalls, for the whole run (repeatable)", addBudget)
    .option("--attempts <n>", "tries of each alias while its failures are transient (default: 3)", positiveInteger)
    .option("--failover <aliases>", "aliases to try in order, with commas between", (names) => names.split(","))
    .option("--work", "be a worker too, while the batch runs");
  addFileFlags(addRunFlags(command, { mission: false })).action(async (name: string, path: string, flags: Flags) => {
    requireConfig(command);
    const config = await loadConfig(command);
    checkFailover(flags, Object.keys(config.models ?? {}));
    await withRuntime(config, (runtime, signal) => runBatch(runtime, name, path, flags, signal));
  });
}
