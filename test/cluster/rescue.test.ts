import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { agent } from "../../src/index.ts";
import { PREFIX } from "../../src/ledger/stores/redis.ts";
import { startRedis } from "../support/redis.mjs";
import { counted, startRuntime } from "../support/runtime.ts";

const payer = agent({ program: "(tool/pay {:n data/n})", tools: ["pay"] });
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

test("a worker runs the stranded missions that it fits, within its concurrency, though the queue offers it none", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  let [active, most] = [0, 0];
  const run = async () => {
    most = Math.max(most, ++active);
    await new Promise(setImmediate);
    return active--;
  };
  const start = async (pay) => startRuntime({ store: redis.url, tools: { pay }, agents: { payer }, sandboxes: 1 });
  const pay = counted({ signature: "(n :int) -> :int", run });
  const [old, changed] = [await start(pay), await start(counted({ signature: "(n :int, note :string) -> :int" }))];
  await changed.worker();
  for (let n = 0; n < 12; n++) await old.submit("payer", { n }, { mission: `m${n}` });
  await until(async () => expect((await old.cluster.depth()).stranded).toBe(12));

  const connection = new Redis(redis.url, { maxRetriesPerRequest: null });
  await new Queue("missions", { connection, prefix: `${PREFIX}q` }).pause();
  connection.disconnect();
  await old.worker({ concurrency: 2 });
  for (let n = 0; n < 12; n++) expect((await old.wait(`m${n}`)).status).toBe("returned");
  expect(pay.calls).toHaveLength(12);
  expect(most).toBeLessThanOrEqual(2);
});
