import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "./free-port.mjs";

const CONF = new URL("../../redis.conf", import.meta.url).pathname;

/** A real redis-server on loopback, with the shipped settings and then `flags`. `wrapper` is a command that runs it. */
export async function startRedis(flags = [], wrapper = []) {
  const port = await freePort();
  const dir = mkdtempSync(join(tmpdir(), "onceover-redis-"));
  // A server rewrites its config file when it is promoted, so it is never given the shipped one.
  const conf = join(dir, "redis.conf");
  copyFileSync(CONF, conf);
  let child;
  const server = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start(within = wrapper) {
      const [program, ...args] = [...within, "redis-server"];
      child = spawn(program, [...args, conf, "--bind", "127.0.0.1", "--port", port, "--dir", dir, ...flags]);
      let log = "";
      await new Promise((resolve, reject) => {
        child.on("error", reject).on("exit", () => reject(new Error(`redis-server ended:\n${log}`)));
        child.stdout.on("data", (text) => {
          log += text;
          if (log.includes("Ready to accept connections")) resolve();
        });
      });
    },
    async kill() {
      if (child.exitCode === null && child.signalCode === null && child.kill("SIGKILL")) await once(child, "exit");
    },
    async stop() {
      await server.kill();
      rmSync(dir, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}
