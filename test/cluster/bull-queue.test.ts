import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { freePort } from "../support/free-port.mjs";

const MODULE = new URL("../../dist/cluster/bull-queue.js", import.meta.url).href;
const OPEN = new URL("../../dist/ledger/stores/open.js", import.meta.url).href;

test("a consumer that never reached Redis lets its process end once it is stopped", async () => {
  const program = `
    import { BullQueue } from ${JSON.stringify(MODULE)};
    import { storeOpener } from ${JSON.stringify(OPEN)};
    const [backend] = await storeOpener("redis://127.0.0.1:${await freePort()}").server.queues();
    const queue = new BullQueue(backend);
    const consumer = await queue.consume(async () => {}, { concurrency: 1, leaseMs: 30000, onError() {} });
    await new Promise(setImmediate); // By then its loop is running.
    await consumer.stop();
    await queue.close();
    console.log("closed");`;
  const ended = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
    timeout: 25_000,
  });
  expect(ended).toEqual({ stdout: "closed\n", stderr: "" });
}, 30_000);
