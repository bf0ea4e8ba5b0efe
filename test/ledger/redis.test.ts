import { inspect } from "node:util";
import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import { agent } from "../../src/index.ts";
import { withRig } from "../support/cluster/harness.mjs";
import { freePort } from "../support/free-port.mjs";
import { startRedis } from "../support/redis.mjs";
import { counted, startRuntime } from "../support/runtime.ts";
import { startProxy } from "./proxy.ts";
import { until } from "./waiting.ts";

const PAY = "(tool/pay {})";
const UNAVAILABLE = { status: "runtime-failure", error: { reason: "store-unavailable" } };

async function redisWith(...flags) {
  const server = await startRedis(flags);
  onTestFinished(server.stop);
  return server;
}

function admin({ url }) {
  const client = new Redis(url).on("error", () => {});
  onTestFinished(() => client.disconnect());
  return client;
}

/** The refusal of a server, or undefined. It starts no sandbox. */
const refusalOf = async (store) =>
  (await startRuntime({ store })).ledger.list().then(
    () => undefined,
    (error) => error,
  );

describe("a Redis that could lose a claim", () => {
  it.each([
    [["--appendonly", "no"], /`appendonly yes`/],
    [["--maxmemory-policy", "volatile-lru"], /`maxmemory-policy noeviction`/],
    [["--appendfsync", "no"], /`appendfsync always`/],
    [["--no-appendfsync-on-rewrite", "yes"], /`no-appendfsync-on-rewrite no`/],
    [["--rename-command", "CONFIG", "", "--appendonly", "no"], /`appendonly yes`/],
  ])("is refused with the fix: %j", async (flags, fix) => {
    expect((await refusalOf((await redisWith(...flags)).url)).message).toMatch(fix);
  });

  it("is one that syncs each second, or hides how it syncs, unless it has WAITAOF or is vouched for", async () => {
    const [lazy, hidden] = [
      await redisWith("--appendfsync", "everysec"),
      await redisWith("--rename-command", "CONFIG", ""),
    ];
    const hasWaitAof = (await admin(lazy).command("INFO", "WAITAOF"))[0] !== null;
    const refusals = await Promise.all([lazy.url, `${lazy.url}?appendfsync=always`, hidden.url].map(refusalOf));
    expect(refusals.map((error) => error === undefined)).toEqual([hasWaitAof, hasWaitAof, hasWaitAof]);
    expect(await refusalOf(`${hidden.url}?appendfsync=always`)).toBeUndefined();
  });

  it("is found out on a reconnect, before any write", async () => {
    const [server, pay] = [await redisWith(), counted()];
    const rt = await startRuntime({ tools: { pay }, store: server.url });
    await rt.eval(PAY);
    await admin(server)
      .multi()
      .config("SET", "maxmemory-policy", "allkeys-lru")
      .client("KILL", "TYPE", "normal")
      .exec();
    expect((await rt.eval(PAY)).error.message).toMatch(/noeviction/);
    expect(pay.calls).toHaveLength(1);
  });
});

describe("Redis", () => {
  it("that lacks the URL's database is refused, and database 0 is not used in its place", async () => {
    const [server, pay] = [await redisWith("--databases", "2"), counted()];
    const rt = await startRuntime({ tools: { pay }, store: `${server.url}/2` });
    expect((await rt.eval(PAY)).error?.message).toMatch(/DB index is out of range/);
    expect([pay.calls.length, await admin(server).dbsize()]).toEqual([0, 0]);
    expect(await refusalOf(`${server.url}/1`)).toBeUndefined();
  });

  it("that comes to refuse the URL's database gets none of the queue in database 0", async () => {
    const server = await redisWith();
    const agents = { one: agent({ program: "1" }) };
    const [rt, redis] = [await startRuntime({ agents, store: `${server.url}/2` }), admin(server)];
    await rt.worker({ log() {} });
    const run = async () => (await rt.wait((await rt.submit("one", {})).mission)).value;
    expect(await run()).toBe(1);
    await redis.acl("SETUSER", "default", "-select");
    await redis.client("KILL", "TYPE", "normal");
    const refusals = async () =>
      Number(/rejected_calls=(\d+)/.exec((await redis.info("commandstats")).split("cmdstat_select")[1])[1]);
    const strays = async () =>
      (await redis.client("LIST")).split("\n").filter((line) => /db=0 .*cmd=(bz|eval)/.test(line));
    await until(async () => (await strays()).length > 0 || (await refusals()) > 30);
    expect([await strays(), await redis.dbsize()]).toEqual([[], 0]);
    await redis.acl("SETUSER", "default", "+select");
    expect(await run()).toBe(1);
  });

  it("that is unreachable means no write and a runtime failure, and no message has its password", async () => {
    const pay = counted();
    const rt = await startRuntime({ tools: { pay }, store: `redis://:hunter2@127.0.0.1:${await freePort()}` });
    const outcome = await rt.eval(`(try ${PAY} (catch Exception e 1))`);
    expect([outcome, pay.calls]).toMatchObject([UNAVAILABLE, []]);
    expect((await rt.eval("(+ 1 2)")).value).toBe(3);
    const { port } = await redisWith("--requirepass", "hunter2/");
    const wrong = await refusalOf(`redis://:hunter2@127.0.0.1:${port}`);
    expect(wrong.message).toMatch(/WRONGPASS/);
    expect(inspect([outcome, wrong], { depth: 9 })).not.toContain("hunter2");
    expect(await refusalOf(`redis://:hunter2%2F@127.0.0.1:${port}`)).toBeUndefined();
  });

  it("killed and restarted while a write is out loses neither its claim nor its result", async () => {
    const server = await redisWith();
    const pay = counted({
      once: { key: () => "A" },
      run: () =>
        server
          .kill()
          .then(() => server.start())
          .then(() => "paid"),
    });
    const rt = await startRuntime({ tools: { pay }, store: server.url });
    expect((await rt.eval(PAY)).value).toBe("paid");
    await server.kill().then(() => server.start());
    expect([(await rt.eval(PAY)).error.reason, pay.calls.length]).toEqual(["already-done", 1]);
  });

  it("that drops the reply to a claim, a settle or an outcome changes nothing", async () => {
    const [proxy, pay] = [await startProxy((await redisWith()).port), counted()];
    const rt = await startRuntime({ tools: { pay }, store: proxy.url });
    for (const [index, request] of [
      /:r:write\/.*"put".*attempted/s,
      /:r:write\/.*"put".*done/s,
      /:r:outcome\/.*"put"/s,
    ].entries()) {
      proxy.dropReplyTo = request;
      expect(await rt.eval(PAY)).toMatchObject({ status: "returned", effects: [{ state: "done" }] });
      expect([proxy.dropped, pay.calls.length]).toEqual([index + 1, index + 1]);
    }
  });

  it("that goes away after taking a claim is told later that nothing was sent", async () => {
    const [proxy, pay] = [await startProxy((await redisWith()).port), counted()];
    const rt = await startRuntime({ tools: { pay }, store: proxy.url, limits: { leaseMs: 3_600_000 } });
    Object.assign(proxy, { dropReplyTo: /:r:write\/.*"put".*attempted/s, cutsOnDrop: true });
    expect([await rt.eval(PAY, { mission: "m" }), pay.calls]).toMatchObject([UNAVAILABLE, []]);
    proxy.isCut = false;
    expect([(await rt.eval(PAY, { mission: "m" })).status, pay.calls.length]).toEqual(["returned", 1]);
  });

  it("under Sentinel takes no claim while the replica that could be promoted is away", () =>
    withRig(async (rig) => {
      const primary = await rig.redis(["--repl-diskless-sync-delay", 0]);
      const replica = await rig.redis(["--replicaof", "127.0.0.1", primary.port]);
      const ofPrimary = admin(primary);
      const isOnline = async () => (await ofPrimary.info("replication")).includes("state=online");
      await until(isOnline);
      const sentinel = await rig.redis([], { sentinel: [`sentinel monitor main 127.0.0.1 ${primary.port} 1`] });
      const ofSentinel = admin(sentinel);
      await until(async () => (await ofSentinel.call("SENTINEL", "REPLICAS", "main")).length === 1);
      await replica.kill();
      await until(async () => !(await isOnline()));

      const pay = counted();
      const rt = await startRuntime({ tools: { pay }, store: `redis+sentinel://127.0.0.1:${sentinel.port}/main` });
      const refused = await rt.eval(PAY);
      expect([refused, pay.calls, await ofPrimary.dbsize()]).toMatchObject([UNAVAILABLE, [], 0]);
      expect(refused.error.message).toMatch(/None of its replicas is online/);
      await replica.start();
      await until(isOnline);
      expect([(await rt.eval(PAY)).status, pay.calls.length]).toEqual(["returned", 1]);
      await rt.close();
    }));

  it("with a replica sends a write only once the replica has its claim", async () => {
    const primary = await redisWith("--repl-diskless-sync-delay", "0");
    const [ofPrimary, ofReplica] = [primary, await redisWith("--replicaof", "127.0.0.1", primary.port)].map(admin);
    await until(async () => (await ofPrimary.info("replication")).includes("state=online"));
    const pay = counted({ run: (_, { idempotencyKey }) => ofReplica.exists(`{onceover}:r:write/${idempotencyKey}`) });
    const pause = counted({ effect: "read", run: () => ofReplica.client("PAUSE", 100_000, "WRITE") });
    const rt = await startRuntime({ tools: { pay, pause }, store: primary.url });
    await until(() => rt.eval("1", { mission: "warm" }).then(({ value }) => value));
    const outcome = rt.eval(`(tool/pause) ${PAY}`);
    await until(async () => pause.calls.length > 0 && (await ofPrimary.info("clients")).includes("blocked_clients:1"));
    expect(pay.calls).toHaveLength(0);
    await ofReplica.client("UNPAUSE");
    expect((await outcome).value).toBe(1);
  });
});

it("does not let large missions that start together make one command too long for the server", async () => {
  const server = await redisWith("--proto-max-bulk-len", "10mb");
  const rt = await startRuntime({ store: server.url });
  const data = { text: "x".repeat(2 ** 20) };
  const runs = Array.from({ length: 14 }, (_, number) => rt.eval("(count data/text)", { data, mission: `m${number}` }));
  expect((await Promise.all(runs)).map(({ value }) => value)).toEqual(runs.map(() => 2 ** 20));
});
