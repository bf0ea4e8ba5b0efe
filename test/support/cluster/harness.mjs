import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createClient } from "../../../dist/index.js";
import { startRedis } from "../redis.mjs";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const CLI = path("../../../dist/cli/main.js");
export const CONFIG = path("config.mjs");

export async function until(check, what = check.toString(), timeoutMs = 100_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(10)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

const isRunning = (child) => child.exitCode === null && child.signalCode === null;

/** Everything that one test or script starts. `stop` ends it all, and nothing else. */
export class Rig {
  children = new Set();
  cleanups = [];
  servers = [];
  workers = [];

  folder() {
    const folder = mkdtempSync(join(tmpdir(), "onceover-cluster-"));
    this.cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
    return folder;
  }

  /** Gives the child, with `end(signal)`, which resolves with its exit code. */
  spawn(command, args, options) {
    const child = spawn(command, args, options);
    const exited = once(child, "close");
    this.children.add(child);
    child.end = async (signal = "SIGKILL") => {
      if (isRunning(child)) child.kill(signal);
      return (await exited)[0];
    };
    return child;
  }

  async redis(flags, options) {
    const server = await startRedis(flags, options);
    this.servers.push(server);
    return server;
  }

  /** The outside world. It counts each payment as it arrives, and `hooks` can hold or change any answer. */
  async service() {
    const service = { paid: new Map(), calls: { pay: [], look: [], model: [] }, hooks: {} };
    const keys = new Set();
    const server = createServer(async (request, response) => {
      const kind = request.url.slice(1);
      const call = await json(request).catch(() => undefined);
      if (!call) return;
      service.calls[kind].push(call);
      if (kind === "pay" && !keys.has(call.key)) service.paid.set(call.id, (service.paid.get(call.id) ?? 0) + 1);
      if (call.key) keys.add(call.key);
      const answer = await service.hooks[kind]?.(call);
      response.end(JSON.stringify(answer ?? { receipt: `paid ${call.id}` }));
    });
    // A client that reused a connection just as it was closed would have a doubt of the service's making.
    server.keepAliveTimeout = 3_600_000;
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.cleanups.push(() => server.close().closeAllConnections());
    service.url = `http://127.0.0.1:${server.address().port}`;
    service.doubles = () => [...service.paid].filter(([, times]) => times > 1).map(([id]) => id);
    return service;
  }

  async client(store) {
    const client = await createClient({ store });
    this.cleanups.push(() => client.close());
    return client;
  }

  command(settings, args, nodeFlags = []) {
    const env = { ...process.env, ...settings.env, CLUSTER_SETTINGS: JSON.stringify(settings) };
    return this.spawn(process.execPath, [...nodeFlags, CLI, "--config", settings.config ?? CONFIG, ...args], { env });
  }

  /** An `onceover worker` process. `started` resolves once it takes missions, or has died. */
  worker(settings, ...flags) {
    const child = this.command(settings, ["worker", ...flags.map(String)]);
    child.log = [];
    child.stdout.resume();
    createInterface(child.stderr).on("line", (line) => {
      const entry = line.startsWith("{") ? JSON.parse(line) : { line };
      if (settings.keepsEndings !== false || entry.event !== "mission-ended") child.log.push(entry);
    });
    child.logged = (event) => child.log.filter((entry) => entry.event === event);
    child.started = until(() => child.logged("worker-started").length > 0 || !isRunning(child)).then(() => child);
    this.workers.push(child);
    return child;
  }

  startWorkers(count, settings, ...flags) {
    return Promise.all(Array.from({ length: count }, () => this.worker(settings, ...flags).started));
  }

  /** A Redis, a service, a client, and the settings for workers that use them. */
  async standard(settings = {}) {
    const [redis, service] = await Promise.all([settings.store ? undefined : this.redis(), this.service()]);
    const store = settings.store ?? redis.url;
    return { redis, service, client: await this.client(store), settings: { store, service: service.url, ...settings } };
  }

  async stop() {
    for (const child of this.children) if (isRunning(child)) child.kill("SIGKILL");
    await Promise.all([...this.children].filter(isRunning).map((child) => once(child, "exit")));
    await Promise.all(this.servers.map((server) => server.stop()));
    for (const cleanup of this.cleanups.reverse()) await cleanup();
  }
}

export async function withRig(use) {
  const rig = new Rig();
  try {
    return await use(rig);
  } finally {
    await rig.stop();
  }
}

/** Calls `work` for each number below `count`, with at most `width` calls in flight. */
export async function inParallel(count, width, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

/** Asks again while the store is away, as an app would. Submitting and waiting are both safe to repeat. */
export async function persistently(ask) {
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (error.name !== "StoreError") throw error;
      await sleep(100);
    }
  }
}
