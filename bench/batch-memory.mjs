// Runs `onceover batch` over a large CSV file, and prints each process's own memory as the rows go by. The heap of the
// batch's process is capped, so that holding on to rows would end it. Linux only: memory is read from /proc.
//
//   npm run bench:batch -- [redis | folder] [rows]
import assert from "node:assert/strict";
import { once } from "node:events";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { withRig } from "../test/support/cluster/harness.mjs";

const [kind = "redis", count = "100000"] = process.argv.slice(2);
const ROWS = Number(count);
const HEAP_MB = 96;

/** Leaves out mapped files, such as a folder store, which the system can drop at will. */
const megabytesOf = ({ pid }) =>
  Math.round(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] / 1024);

await withRig(async (rig) => {
  const folder = rig.folder();
  const [input, output] = [join(folder, "rows.csv"), join(folder, "results.jsonl")];
  writeFileSync(input, `id,memo\n${Array.from({ length: ROWS }, (_, n) => `row-${n},${"x".repeat(200)}\n`).join("")}`);
  const { client, settings } = await rig.standard({
    keepsEndings: false,
    ...(kind === "folder" && { store: join(folder, "store") }),
  });
  const [worker] = kind === "folder" ? [] : await rig.startWorkers(1, settings);
  const args = ["batch", "writer", input, "--id-column", "id", "--out", output];
  const batch = rig.command(settings, args, [`--max-old-space-size=${HEAP_MB}`]);
  let said = "";
  batch.stderr.on("data", (text) => (said = (said + text).slice(-2000)));
  const closed = once(batch, "close");
  for (let next = ROWS / 10; batch.exitCode === null && batch.signalCode === null; await sleep(200)) {
    const { done = 0 } = (await client.cluster.batch("writer")) ?? {};
    if (done < next || done === ROWS) continue;
    console.log({ done, batchMb: megabytesOf(batch), ...(worker && { workerMb: megabytesOf(worker) }) });
    next += ROWS / 10;
  }
  assert.equal((await closed)[0], 0, said);
  let rows = 0;
  for await (const line of createInterface(createReadStream(output)))
    assert.equal(JSON.parse(line).value, `row-${rows++}`);
  assert.equal(rows, ROWS);
  console.log(said.trimEnd().split("\n").slice(-2).join("\n"));
});
