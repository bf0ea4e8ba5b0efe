import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { withRig } from "../support/cluster/harness.mjs";
import { freePort } from "../support/free-port.mjs";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const manifests = (name) => parseAllDocuments(read(`deploy/kubernetes/${name}.yaml`)).map((one) => one.toJS());
const settingsIn = (text) => text.split("\n").filter((line) => /^\w/.test(line));
const pod = manifests("worker")[0].spec.template.spec;

test("the Redis in the manifests has the shipped settings, and workers get time for their writes to settle", () => {
  expect(settingsIn(manifests("redis")[0].data["redis.conf"])).toEqual(settingsIn(read("redis.conf")));
  const drainMs = Number(/--drain-ms=(\d+)/.exec(pod.containers[0].args.join(" "))[1]);
  expect(pod.terminationGracePeriodSeconds * 1000).toBeGreaterThan(drainMs + DEFAULT_LIMITS.toolTimeoutMs);
  const { stop_grace_period } = parse(read("deploy/compose.yaml")).services.worker;
  expect(Number.parseInt(stop_grace_period, 10) * 1000).toBeGreaterThan(DEFAULT_LIMITS.toolTimeoutMs);
});

test("a worker started as the manifest says passes its probes, is unready while Redis is away, and still stops", () =>
  withRig(async (rig) => {
    const [{ args, env, livenessProbe, readinessProbe }] = pod.containers;
    const [redis, port] = await Promise.all([rig.redis(), freePort()]);
    const flags = args.slice(1).map((flag) => flag.replace("9464", port).replace("0.0.0.0", "127.0.0.1"));
    const worker = await rig.worker({ env: { [env[0].name]: redis.url } }, ...flags).started;
    const probe = async ({ httpGet }) => (await fetch(`http://127.0.0.1:${port}${httpGet.path}`)).status;
    expect([await probe(livenessProbe), await probe(readinessProbe)]).toEqual([200, 200]);
    await redis.kill();
    expect([await probe(livenessProbe), await probe(readinessProbe)]).toEqual([200, 503]);
    expect(await worker.end("SIGTERM")).toBe(0);
  }));
