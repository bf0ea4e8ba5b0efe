import { Console } from "node:console";
import { constants } from "node:os";
import { EXIT_CODES } from "./exit-codes.ts";
import { tell } from "./terminal.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

let isOver = false;

/** Keeps stdout for results, whatever a config or a tool logs, and lets a reader such as `head` leave early. */
export function guardOutput(): void {
  Object.assign(console, new Console(process.stderr));
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE" || error.code === "ERR_STREAM_DESTROYED") return;
    tell(`error: The result cannot be written: ${error.message}`);
    process.exitCode = EXIT_CODES["runtime-failure"];
  });
}

/** Calls `stop` on the first SIGINT or SIGTERM. A second ends the process at once. It gives the way to stop listening. */
export function onStopSignal(stop: () => void): () => void {
  let isStopping = false;
  const listener = (signal: NodeJS.Signals): void => {
    if (isStopping) process.exit(128 + constants.signals[signal]);
    isStopping = true;
    stop();
  };
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  return () => {
    for (const signal of STOP_SIGNALS) process.off(signal, listener);
  };
}

/** Says that the command is over when its action is, even if the config has left a pool or a timer open. */
export function exitWhenDone(): void {
  isOver = true;
}

/** Exiting drops whatever a pipe has not taken yet, so this waits for both streams first. */
export async function finish(): Promise<void> {
  if (!isOver) return;
  for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write("", flushed));
  process.exit();
}
