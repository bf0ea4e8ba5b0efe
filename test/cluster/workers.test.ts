import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { POISON_DEATHS } from "../../src/cluster/suspects.ts";
import { until, withRig } from "../support/cluster/harness.mjs";
import { freePort } from "../support/free-port.mjs";

// Real worker processes and a real Redis. Payments are counted by a service in this process.

const never = () => new Promise(() => {});
const submitAll = (client, agent, ids, options) =>
  Promise.all(ids.map((id) => client.submit(agent, { id }, { mission: id, ...options })));
const statuses = async (client, ids) =>
  (await Promise.all(ids.map((id) => client.wait(id)))).map(({ status }) => status);

test("a rolling restart with SIGTERM lets writes in flight settle, and causes no doubt", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard();
    const ids = Array.from({ length: 12 }, (_, n) => `m${n}-`);
    const old = await rig.startWorkers(2, settings, "--concurrency", 6);
    const workerOf = (pid) => old.find((worker) => worker.pid === pid);
    // An old worker's payments are answered only once it has been told to stop.
    service.hooks.pay = async ({ pid }) =>
      void (await until(() => workerOf(pid)?.logged("worker-stopping").length ?? true));
    await submitAll(client, "steps", ids);
    await until(() => service.calls.pay.length === ids.length);
    for (const worker of old) {
      expect(await worker.end("SIGTERM")).toBe(0);
      expect(worker.logged("mission-handed-back")).toHaveLength(6);
      await rig.worker(settings).started;
    }
    expect(new Set(await statuses(client, ids))).toEqual(new Set(["returned"]));
    expect([service.calls.pay.length, service.paid.size]).toEqual([120, 120]);
    expect(await client.ledger.list({ state: "in-doubt" })).toEqual([]);
  }));

test("a mission outlives more deaths than a poison mission is allowed", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard();
    await submitAll(client, "steps", ["s"]);
    // Each worker gets one step further than the last before it is killed.
    for (let step = 1; step <= POISON_DEATHS + 1; step++) {
      service.hooks.look = ({ id }) => (id === `s${step}` ? never() : undefined);
      const worker = rig.worker(settings);
      await until(() => service.calls.look.some(({ id }) => id === `s${step}`));
      await worker.end();
    }
    service.hooks = {};
    rig.worker(settings);
    expect((await client.wait("s")).status).toBe("returned");
    expect([service.calls.pay.length, service.paid.size]).toEqual([10, 10]);
  }));

test("a mission that kills its worker every time is a runtime-failure, and one beside it is not blamed", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard({ leaseMs: 1500 });
    const isBlamed = async () => (await client.missions.get("bad")).state === "runtime-failure";
    // The bystander makes no progress in any worker that also holds the poison mission.
    service.hooks.look = async ({ pid }) =>
      void (await until(async () => (await client.missions.get("bad").catch(() => ({}))).owner?.pid !== pid));
    await submitAll(client, "poison", ["bad"]);
    await submitAll(client, "clerk", ["bystander"]);
    let worker;
    await until(async () => {
      if (worker?.signalCode !== null) worker = rig.worker(settings);
      return isBlamed();
    });
    expect((await client.wait("bad")).error.reason).toBe("poison-mission");
    expect(rig.workers.length).toBeGreaterThan(POISON_DEATHS);
    // It may have been sending its payment when its worker died.
    expect(["returned", "in-doubt"]).toContain((await client.wait("bystander")).status);
    expect(service.doubles()).toEqual([]);
  }));

test("a frozen worker that wakes after its mission was taken over writes nothing", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard({ leaseMs: 1000 });
    const zombie = await rig.worker(settings).started;
    service.hooks.look = ({ pid }) => void (pid === zombie.pid && zombie.kill("SIGSTOP"));
    await submitAll(client, "clerk", ["z"]);
    await until(() => service.calls.look.length > 0);
    const heir = rig.worker(settings);
    expect((await client.wait("z")).status).toBe("returned");
    zombie.kill("SIGCONT");
    await until(() => zombie.logged("mission-handed-back").some(({ reason }) => reason === "lease-lost"));
    expect(service.calls.pay.map(({ pid }) => pid)).toEqual([heir.pid]);
    expect((await client.wait("z")).status).toBe("returned");
  }));

test("a script that submits and waits stays alive for its outcome, and then ends without being closed", () =>
  withRig(async (rig) => {
    const { client, settings } = await rig.standard();
    const script = `
      const { createClient } = await import(${JSON.stringify(new URL("../../dist/index.js", import.meta.url))});
      const client = await createClient({ store: process.argv[1] });
      const { mission } = await client.submit("writer", { id: "done" });
      console.log((await client.wait(mission)).value);`;
    const child = rig.spawn(process.execPath, ["--input-type=module", "-e", script, settings.store]);
    const printed = text(child.stdout);
    await until(async () => (await client.cluster.depth()).queued === 1);
    rig.worker(settings);
    expect(await printed).toBe("done\n");
  }));

test("a mission whose job was lost is found by the sweep, on a Redis with TLS and a password", () =>
  withRig(async (rig) => {
    const [folder, port] = [rig.folder(), await freePort()];
    const [key, cert] = [join(folder, "key.pem"), join(folder, "cert.pem")];
    const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", cert, ...subject],
      { stdio: "ignore" },
    );
    const tls = ["--tls-port", port, "--tls-key-file", key, "--tls-cert-file", cert, "--tls-ca-cert-file", cert];
    const redis = await rig.redis(["--requirepass", "p@ss/word", ...tls]);
    const base = `rediss://:p%40ss%2Fword@127.0.0.1:${port}/2`;
    const { client, service, settings } = await rig.standard({ store: `${base}?ca=${cert}&cert=${cert}&key=${key}` });
    await expect((await rig.client(base)).cluster.depth()).rejects.toThrow(/self.signed certificate/);

    await submitAll(client, "clerk", ["lost"]);
    const cli = (...args) =>
      execFileSync("redis-cli", ["-p", redis.port, "-n", 2, ...args], {
        env: { ...process.env, REDISCLI_AUTH: "p@ss/word" },
        encoding: "utf8",
      }).trim();
    await until(() => cli("ZCARD", "{onceover}:q:missions:prioritized") === "1");
    cli("DEL", ...cli("KEYS", "{onceover}:q:*").split("\n"));
    const worker = rig.worker(settings);
    expect((await client.wait("lost")).status).toBe("returned");
    expect(service.calls.pay).toHaveLength(1);
    expect(JSON.stringify(worker.log)).not.toContain("word");
  }));

test("a program that keeps its CPU busy for several leases does not stall its job", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard({ leaseMs: 1000 });
    await rig.startWorkers(2, settings);
    let busyUntil;
    service.hooks.look = () => {
      busyUntil ??= Date.now() + 2.5 * settings.leaseMs;
      return { again: Date.now() < busyUntil };
    };
    await submitAll(client, "heavy", ["busy"]);
    expect((await client.wait("busy")).status).toBe("returned");
    expect((await client.missions.get("busy")).epoch).toBe(1);
    expect(service.calls.pay).toHaveLength(1);
  }));
