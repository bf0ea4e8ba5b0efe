import { Command, CommanderError, Option } from "commander";
import { StoreError } from "../../ledger/stores/store.ts";
import { packageVersion } from "../../package-file.ts";
import { readEnvFile } from "../../tools/upstreams/env-file.ts";
import { EXIT_CODES, USAGE_EXIT } from "./exit-codes.ts";
import { finish, guardOutput } from "./lifetime.ts";
import { causeOf, tell } from "./terminal.ts";

type Definition = () => Promise<{ default(command: Command): void }>;

/** Only the command that is named gets loaded, which keeps every command's start quick. */
const COMMANDS: Record<string, [summary: string, load: Definition]> = {
  init: ["make a small project that runs at once", () => import("./commands/init.ts")],
  eval: ["run one program and print its value", () => import("./commands/eval.ts")],
  run: ["run an agent or a workflow and print its value", () => import("./commands/run.ts")],
  repl: ["run programs one after another, keeping their definitions", () => import("./commands/repl.ts")],
  batch: ["run an agent on every row of a file", () => import("./commands/batch.ts")],
  worker: ["run queued missions until stopped", () => import("./commands/worker.ts")],
  plans: ["review, apply and reject writes that wait for approval", () => import("./commands/plans.ts")],
  votes: ["show how candidates voted, and pick among those that diverged", () => import("./commands/votes.ts")],
  ledger: ["list writes, and resolve those in doubt", () => import("./commands/ledger.ts")],
  missions: ["list, show, fork, cancel, undo and prune missions", () => import("./commands/missions.ts")],
  store: ["move, back up, restore and shard a store", () => import("./commands/store.ts")],
  signal: ["send a signal to a mission", () => import("./commands/signal.ts")],
  schedules: ["list schedules and their ticks", () => import("./commands/schedules.ts")],
  corpus: ["record missions, replay them, and compare models on them", () => import("./commands/corpus.ts")],
  skills: ["mine, benchmark and promote the helpers that missions keep writing", () => import("./commands/skills.ts")],
  console: ["review plans, doubts and missions in a browser", () => import("./commands/console.ts")],
  mcp: ["serve code mode to an MCP client, over stdio or HTTP", () => import("./commands/mcp.ts")],
  login: ["sign in to an MCP server that uses OAuth", () => import("./commands/login.ts")],
  doctor: ["check the config, the store and the models' keys", () => import("./commands/doctor.ts")],
};

const program = new Command("onceover")
  .description("Run agents whose writes can be reviewed and are never repeated.")
  .version(packageVersion())
  .option("--config <file>", "the config file (default: onceover.config.ts or .mjs)")
  .addOption(
    new Option("--store <location>", "a folder, or a redis:// or postgres:// URL, in place of the config's").env(
      "ONCEOVER_STORE",
    ),
  )
  .option("--env-file <file>", "a file of environment variables; those that are already set win")
  // As it is parsed, so that other options can be read from it.
  .on("option:env-file", (file: string) => {
    for (const [name, value] of Object.entries(readEnvFile(file))) process.env[name] ??= value;
  })
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

guardOutput();
try {
  for (const [name, [summary, load]] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (process.argv.includes(name)) (await load()).default(command);
  }
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : USAGE_EXIT;
  else {
    tell(`error: ${causeOf(error)}`);
    process.exitCode = error instanceof StoreError ? EXIT_CODES["runtime-failure"] : USAGE_EXIT;
  }
}
await finish();
