import { once } from "node:events";
import type { Command } from "commander";
import { DEFAULT_CONCURRENCY } from "../../queues/queue.ts";
import type { WorkerOptions } from "../../queues/worker.ts";
import { withRuntime } from "../config.ts";
import { tell } from "../terminal.ts";

export default function define(command: Command): void {
  command
    .option("--concurrency <n>", "the most missions to run at once", Number, DEFAULT_CONCURRENCY)
    .option("--health-port <port>", "serve /healthz, /readyz and /metrics", Number)
    .option("--health-host <address>", "the address to serve them on (default: 127.0.0.1)")
    .option("--drain-ms <ms>", "on SIGTERM, let missions go on for this long before handing them back", Number)
    .option("--adopt", "also run missions that were begun under other signatures or preludes")
    .action((flags: WorkerOptions) =>
      withRuntime(command, async (runtime, signal) => {
        await runtime.worker({ ...flags, log: (entry) => tell(JSON.stringify(entry)) });
        // The signal closes the runtime, and that stops its worker.
        if (!signal.aborted) await once(signal, "abort");
      }),
    );
}
