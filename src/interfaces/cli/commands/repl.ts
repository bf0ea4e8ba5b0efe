import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Command } from "commander";
import type { Session } from "../../../api/session.ts";
import { STDIN } from "../../../files/source.ts";
import { read } from "../../../lisp/reader.ts";
import { loadConfig, withRuntime } from "../config.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { addDataFlags, type DataFlags, dataFrom } from "../file-flags.ts";
import { addRunFlags, type RunFlags, runOptionsFrom } from "../flags.ts";
import { type Showing, show } from "../report.ts";
import { tell } from "../terminal.ts";

const PROMPTS = { first: "onceover> ", more: "      ... " };
const HISTORY_LINES = 1000;

const historyPath = (): string =>
  join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "onceover", "repl-history");

/** History is a convenience, so a home folder that cannot be used is no reason to stop. */
function loadHistory(): string[] {
  try {
    return existsSync(historyPath()) ? readFileSync(historyPath(), "utf8").split("\n").reverse() : [];
  } catch {
    return [];
  }
}

function saveHistory(lines: string[]): void {
  try {
    mkdirSync(dirname(historyPath()), { recursive: true });
    writeFileSync(historyPath(), lines.toReversed().join("\n"), { mode: 0o600 });
  } catch {}
}

/** A program with any fault but an early end is ready: running it reports the fault. */
function stateOf(source: string): "empty" | "unfinished" | "ready" {
  try {
    return read(source).length === 0 ? "empty" : "ready";
  } catch (error) {
    return /is never closed|program ends where/.test((error as Error).message) ? "unfinished" : "ready";
  }
}

async function converse(session: Session, flags: Showing, stop: AbortSignal): Promise<void> {
  const terminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  const editing = terminal && { output: process.stderr, history: loadHistory(), historySize: HISTORY_LINES };
  const lines = createInterface({ input: process.stdin, terminal, crlfDelay: Infinity, signal: stop, ...editing });
  let source = "";
  let running: AbortController | undefined;
  let isOpen = true;

  function prompt(): void {
    lines.setPrompt(source ? PROMPTS.more : PROMPTS.first);
    if (terminal && isOpen) lines.prompt();
  }

  async function run(): Promise<boolean> {
    const program = { name: "repl", source };
    source = "";
    running = new AbortController();
    const outcome = await session.eval(program.source, { signal: running.signal });
    running = undefined;
    await show(outcome, flags, program);
    // A script must not go on to the writes that follow a step that failed.
    if (!terminal) process.exitCode = EXIT_CODES[outcome.status];
    return terminal || outcome.status === "returned";
  }

  stop.addEventListener("abort", () => running?.abort());
  lines.on("history", saveHistory);
  lines.on("close", () => {
    isOpen = false;
  });
  lines.on("SIGINT", () => {
    if (running) return running.abort();
    source = "";
    lines.write(null, { ctrl: true, name: "e" });
    lines.write(null, { ctrl: true, name: "u" });
    tell("^C (Ctrl-D leaves)");
    prompt();
  });

  if (terminal) tell("*1, *2 and *3 are the last values. Ctrl-C cancels a program, and Ctrl-D leaves.");
  prompt();
  for await (const line of lines) {
    source += source ? `\n${line}` : line;
    const state = stateOf(source);
    if (state === "empty") source = "";
    if (stop.aborted || (state === "ready" && !(await run()))) return;
    prompt();
  }
  if (terminal) tell("");
  else if (source && !stop.aborted) await run();
}

export default function define(command: Command): void {
  addDataFlags(addRunFlags(command, { mission: false })).action(async (flags: RunFlags & DataFlags) => {
    const config = await loadConfig(command);
    const options = { data: await dataFrom(flags, config.limits, STDIN), ...(await runOptionsFrom(flags)) };
    await withRuntime(config, (runtime, stop) =>
      converse(runtime.session(options), { ...flags, host: runtime.host }, stop),
    );
  });
}
