// A host or a worker of the soak. It does what its parent asks, one request at a time.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime } from "../../dist/index.js";
import { optionsFor, WORK } from "./work.mjs";

const settings = JSON.parse(process.argv[2]);
const rt = await createRuntime(optionsFor(settings));
if (settings.role === "worker") await rt.worker({ concurrency: 8 });
const victim = await createRuntime({ ...optionsFor(settings), upstreams: undefined });
const kinds = Object.keys(WORK).filter((name) => !settings.only || name === settings.only);
let started = 0;

async function work({ jobs, rate }) {
  const report = { done: [], faults: [] };
  const running = [];
  const from = performance.now();
  for (let job = 1; job <= jobs; job++) {
    const n = started++;
    const name = kinds[n % kinds.length];
    running.push(
      WORK[name](rt, `${name}-${n}`, Math.floor(n / kinds.length), victim).then(
        () => report.done.push(name),
        (error) => report.faults.push(`${name}-${n}: ${error.message}`),
      ),
    );
    await sleep(Math.max(0, from + (job * 1000) / rate - performance.now()));
  }
  await Promise.all(running);
  return report;
}

const megabytes = (bytes) => Math.round(bytes / 2 ** 20 / 0.1) / 10;
/** Leaves out mapped files, since a folder store is one, and it does grow. */
const residentBytes = (pid) =>
  Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024;

async function sample() {
  const { sandboxes } = rt.host;
  const sandboxHeap = await sandboxes.heapBytes();
  // Buffers are freed some time after the collection that finds them, and are counted until the next.
  globalThis.gc();
  await sleep(100);
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  return {
    heapMb: megabytes(heapUsed + external),
    rssMb: megabytes(residentBytes(process.pid)),
    sandboxHeapMb: megabytes(sandboxHeap / Math.max(1, sandboxes.pids.length)),
    sandboxRssMb: megabytes(Math.max(0, ...sandboxes.pids.map(residentBytes))),
    handles: process.getActiveResourcesInfo().length,
    descriptors: readdirSync("/proc/self/fd").length,
    children: readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").split(" ").length - 1,
    cpuSeconds: Math.round((user + system) / 1e6),
  };
}

process.on("warning", (warning) => {
  throw warning;
});
process.on("message", async (request) => {
  if (request.jobs) process.send(await work(request));
  else if (request.sample) process.send(await sample());
  else {
    await Promise.all([rt.close(), victim.close()]);
    process.send({}, () => process.disconnect());
  }
});
process.send({});
