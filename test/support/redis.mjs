import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "./free-port.mjs";
import { startServer } from "./server.mjs";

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
  return startServer({
    dir,
    port,
    url: `redis://127.0.0.1:${port}`,
    command: (within = wrapper) => [...within, "redis-server", ...args],
    isReady: /Ready to accept connections|\+monitor/,
  });
}
