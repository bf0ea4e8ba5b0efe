import { strictEqual } from "node:assert";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import * as onceover from "../dist/index.js";
import { startRedis } from "../test/support/redis.mjs";
import config from "./durable.config.mjs";
import { figure, median, printTable, scratchFolder, throughput, timed, untilItWorks } from "./measure.mjs";
import { startDbos, startProcess, startRestate } from "./rivals/durable.mjs";

const IN_FLIGHT = 64;
const JOBS = 1500;
const ROUNDS = 5;

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

async function direct(store) {
  const rt = await onceover.createRuntime({ ...config, store });
  const job = () => rt.run("clerk", { job: randomUUID() });
  await untilItWorks(job);
  return job;
}

async function queued(store) {
  const client = await onceover.createClient({ store });
  await untilItWorks(() => client.plans.list());
  const flags = ["--config", path("durable.config.mjs"), "--store", store, "--concurrency", IN_FLIGHT];
  startProcess(process.execPath, [path("../dist/cli/main.js"), "worker", ...flags]);
  return async () => (await client.wait((await client.submit("clerk", { job: randomUUID() })).mission)).value;
}

async function durable() {
  const systems = {
    "Onceover, folder": { job: await direct(scratchFolder()), rival: "Restate" },
    "Onceover, Redis": { job: await direct((await startRedis()).url), rival: "Restate" },
    ...(onceover.createClient && {
      "Onceover, BullMQ and a worker": { job: await queued((await startRedis()).url), rival: "DBOS" },
    }),
    Restate: { job: await startRestate() },
    DBOS: { job: await startDbos() },
  };
  for (const system of Object.values(systems)) Object.assign(system, { rates: [], alone: [] });
  for (let round = -1; round < ROUNDS; round++) {
    for (const { job, rates, alone } of Object.values(systems)) {
      const checked = async () => strictEqual(await job(), 4);
      const rate = await throughput(JOBS, IN_FLIGHT, checked);
      if (round < 0) continue;
      rates.push(rate);
      for (let count = 0; count < 20; count++) alone.push((await timed(checked)).ms);
    }
  }
  const rows = Object.entries(systems).map(([name, { rates, alone, rival }]) => [
    name,
    figure(median(rates)),
    figure(median(alone)),
    rival ? `${(median(rates) / median(systems[rival].rates)).toFixed(2)}x ${rival}` : "",
  ]);
  printTable(["Four durable steps", `Jobs/s, ${IN_FLIGHT} in flight`, "One alone, ms", "Ratio"], rows);
}

export const sections = { durable };
