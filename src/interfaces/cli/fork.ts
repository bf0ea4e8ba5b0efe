import type { Command } from "commander";
import { toData } from "../../data/convert.ts";
import { toJson } from "../../data/json.ts";
import type { Fork, ForkOptions } from "../../evaluation/corpus/fork.ts";
import { readText } from "../../files/source.ts";
import type { Entry } from "../../ledger/entries.ts";
import { payloadsOf } from "../../ledger/secrets.ts";
import { storedSecrets } from "../../ledger/stored-secrets.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { positiveInteger } from "./flags.ts";
import { redactedJournal } from "./redacted.ts";
import { emit, emitJson, printableLines } from "./terminal.ts";

function endingLines({ ending, writes }: Fork): string[] {
  if (ending.status === "returned") return [`returned ${toJson(ending.value)}`];
  const failure = "error" in ending && ending.error ? [`failed (${ending.error.reason}): ${ending.error.message}`] : [];
  if (ending.status !== "paused") return failure.length > 0 ? failure : [ending.status];
  return [
    "stopped at these writes, which were not made:",
    ...writes.map(({ tool, args }) => `  ${tool} ${toJson(args)}`),
    ...failure,
  ];
}

/** `linesFor` shows a journal's entry as the other mission commands do. */
export function defineFork(fork: Command, linesFor: (entry: Entry) => string[]): void {
  fork
    .requiredOption("--turn <number>", "the first turn that is not kept", positiveInteger)
    .option("--model <alias>", "in place of the mission's own")
    .option("--program <file>", "run this at that turn in place of asking the model")
    .action(async (name: string, { json, program, ...options }: ForkOptions & { json?: boolean }) => {
      const source = program === undefined ? undefined : await readText(program);
      await (await import("./config.ts")).withStoredRuntime(fork, async (runtime) => {
        const forked = await runtime.corpus.fork(name, { ...options, program: source });
        const { database, secrets: names } = runtime.host;
        const secrets = await storedSecrets(database, { mission: name, tenant: options.tenant }, names);
        const { journal, ...rest } = forked;
        secrets.learn([journal.map(payloadsOf), toData(rest)]);
        const shown = {
          ...(secrets.data(toData(rest)) as unknown as Fork),
          journal: redactedJournal(journal, secrets),
        };
        if (json) emitJson(shown);
        else emit(printableLines([...shown.journal.flatMap(linesFor), ...endingLines(shown)].join("\n")));
        process.exitCode = forked.ending.status === "paused" ? 0 : EXIT_CODES[forked.ending.status];
      });
    });
}
