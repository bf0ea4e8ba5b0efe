import { once } from "node:events";
import type { Command } from "commander";
import type { Runtime } from "../../../api/runtime.ts";
import { DEFAULT_CONCURRENCY } from "../../../cluster/queue.ts";
import type { WorkerOptions } from "../../../cluster/worker.ts";
import { withRuntime } from "../config.ts";
import { portNumber, positiveInteger, wholeNumber } from "../flags.ts";
import { requireConfig } from "../location.ts";
import { tell } from "../terminal.ts";

async function work(runtime: Runtime, flags: WorkerOptions, signal: AbortSignal): Promise<void> {
  await runtime.worker({ ...flags, log: (entry) => tell(JSON.stringify(entry)) });
  // The signal closes the runtime, and that stops its worker.
  if (!signal.aborted) await once(signal, "abort");
}

export default function define(command: Command): void {
  command
    .option("--concurrency <n>", "the most missions to run at once", positiveInteger, DEFAULT_CONCURRENCY)
    .option("--health-port <port>", "serve /healthz, /readyz and /metrics", portNumber)
    .option("--health-host <address>", "the address to serve them on (default: 127.0.0.1)")
    .option(
      "--drain-ms <ms>",
      "on SIGTERM, let missions go on for this long before handing them back",
      wholeNumber(0, 86_400_000),
    )
    .option("--adopt", "also run missions that were begun under other signatures or preludes")
    .action((flags: WorkerOptions) => {
      requireConfig(command);
      // Its log is JSON lines, and says itself that it is stopping.
      return withRuntime(command, (runtime, signal) => work(runtime, flags, signal), { quiet: true });
    });
}
