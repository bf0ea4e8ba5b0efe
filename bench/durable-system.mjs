import { strictEqual } from "node:assert";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import * as onceover from "../dist/index.js";
import { startRedis } from "../test/support/redis.mjs";
import config from "./durable.config.mjs";
import { scratchFolder, throughput, timed, untilItWorks } from "./measure.mjs";
import { startDbos, startProcess, startRestate } from "./rivals/durable.mjs";
import { serve } from "./systems.mjs";

// One system of the durable benchmark. Each message is a number of jobs to run.

const [system, IN_FLIGHT, database] = [process.argv[2], Number(process.argv[3]), process.argv[4]];
const JOBS_ALONE = 20;

// DBOS overlaps statements on each new connection, which its copy of pg warns of in the middle of the table.
if (system === "dbos") process.noDeprecation = true;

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

async function fourSteps(startStack) {
  const start = await startStack(async (step) => {
    let done = 0;
    for (let count = 0; count < 4; count++) done += await step(`step-${count}`, async () => 1);
    return done;
  }, database);
  return () => start({});
}

const starters = {
  folder: () => direct(scratchFolder()),
  redis: async () => direct((await startRedis()).url),
  queue: async () => queued((await startRedis()).url),
  restate: () => fourSteps(startRestate),
  postgres: () => direct(database),
  postgresQueue: () => queued(database),
  dbos: () => fourSteps(startDbos),
};

await serve(async () => {
  const job = await starters[system]();
  const checked = async () => strictEqual(await job(), 4);
  return async (jobs) => {
    const rate = await throughput(jobs, IN_FLIGHT, checked);
    const alone = [];
    while (alone.length < JOBS_ALONE) alone.push((await timed(checked)).ms);
    return { rate, alone };
  };
});
