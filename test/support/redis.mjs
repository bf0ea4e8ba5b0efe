import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "./free-port.mjs";

const SHIPPED = new URL("../../redis.conf", import.meta.url);

/**
 * A real redis-server on loopback, with the shipped settings and then `flags`. Given the lines of its config, it is a
 * `sentinel`. `wrapper` is a command that runs it.
 */
export async function startRedis(flags = [], { sentinel, port, wrapper = [] } = {}) {
  port ??= await freePort();
  const dir = mkdtempSync(join(tmpdir(), "onceover-redis-"));
  // A copy, because a failover rewrites the config file of every server that takes part.
  const config = join(dir, "redis.conf");
  writeFileSync(config, sentinel?.join("\n") ?? readFileSync(SHIPPED));
  const args = [config, "--bind", "127.0.0.1", "--port", port, "--dir", dir, ...flags];
  if (sentinel) args.push("--sentinel");
  const remove = () => {
    process.off("exit", remove);
    server.process.kill("SIGKILL");
    rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  };
  const server = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start(within = wrapper) {
      const [program, ...before] = [...within, "redis-server"];
      const child = spawn(program, [...before, ...args]);
      server.process = child;
      let log = "";
      await new Promise((resolve, reject) => {
        child.on("error", reject).on("close", () => reject(new Error(`redis-server ended:\n${log}`)));
        child.stdout.on("data", (text) => {
          log = (log + text).slice(-20_000);
          if (/Ready to accept connections|\+monitor/.test(log)) resolve();
        });
      });
    },
    async kill() {
      const child = server.process;
      if (child.exitCode === null && child.signalCode === null && child.kill("SIGKILL")) await once(child, "exit");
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
