import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";

/**
 * Runs a server that keeps its files in `dir`, until it is stopped or this process ends. `command` gives the program
 * and its arguments, from what `start` is given. It is ready once its output matches `isReady`. `kill` is a crash, by
 * `stopSignal`, after which it can `start` again.
 */
export async function startServer({ dir, port, url, command, options, isReady, stopSignal = "SIGKILL" }) {
  const remove = () => {
    process.off("exit", remove);
    server.process?.kill(stopSignal);
    rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  };
  const server = {
    port,
    url,
    async start(...given) {
      const [program, ...args] = command(...given);
      const child = spawn(program, args, options);
      server.process = child;
      let log = "";
      await new Promise((resolve, reject) => {
        child.on("error", reject).on("close", () => reject(new Error(`${program} ended:\n${log}`)));
        for (const output of [child.stdout, child.stderr])
          output.on("data", (text) => {
            log = (log + text).slice(-20_000);
            if (isReady.test(log)) resolve();
          });
      });
    },
    async kill() {
      const child = server.process;
      if (child.exitCode === null && child.signalCode === null && child.kill(stopSignal)) await once(child, "exit");
    },
    async stop() {
      await server.kill();
      remove();
    },
  };
  process.on("exit", remove);
  await server.start();
  return server;
}
