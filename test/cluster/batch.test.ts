import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agent } from "../../src/index.ts";
import { CLI } from "../support/cluster/harness.mjs";
import { counted, onEachStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const clerk = agent({ signature: "(n :int) -> :map", prompt: "Pay {{n}}", tools: ["pay"] });
const PROGRAM = "```clojure\n(return (tool/pay {:n data/n}))\n```";
const numbers = (count) => Array.from({ length: count }, (_, n) => ({ id: `r${n}`, n }));
const refusal = (statusCode, responseBody) => Object.assign(new Error("refused"), { statusCode, responseBody });

async function setUp(store, reply = () => PROGRAM, settings = {}, models = {}) {
  const pay = counted({ signature: "(n :int) -> :map" });
  const asked = [];
  const model = async (request) => reply(asked.push(request));
  const options = { store, tools: { pay }, agents: { clerk }, sandboxes: 1, defaultModel: "main" };
  const start = () => startRuntime({ ...options, models: { main: { model, ...settings }, ...models } });
  const rt = await start();
  if (store?.startsWith("redis")) for (const host of [rt, await start()]) await host.worker({ concurrency: 2 });
  const batch = async (rows, more) => {
    const results = [];
    const summary = await rt.batch("clerk", rows, { idColumn: "id", onResult: (one) => results.push(one), ...more });
    return { ...summary, results };
  };
  return { rt, start, pay, asked, batch };
}

onEachStore("a batch", (newStore) => {
  test("reports bad rows by line, keeps the order, and skips finished rows when run again", async () => {
    const { rt, batch, pay } = await setUp(await newStore());
    const rows = [...numbers(2), { id: "x", n: "two" }, { n: 3 }, { id: "r0", n: 4 }, { ID: "r5", N: 5, extra: 1 }];
    const first = await batch(rows);
    expect(first).toMatchObject({ state: "finished", total: 6, counts: { returned: 3, invalid: 3 }, skipped: 0 });
    expect(first.results.map(({ line, message }) => [line, message])).toEqual([
      [1, undefined],
      [2, undefined],
      [3, expect.stringContaining("not valid")],
      [4, expect.stringContaining("no column id")],
      [5, "It has the same id as line 1."],
      [6, undefined],
    ]);
    const again = await batch([{ id: "x", n: 2 }, ...numbers(2), { id: "r5", n: 6 }]);
    expect(again).toMatchObject({ counts: { returned: 3, invalid: 1 }, skipped: 2 });
    expect(again.results[1].outcome).toEqual(first.results[0].outcome);
    expect(again.results[3].message).toContain("other input");
    expect(pay.calls.map(({ n }) => n).sort()).toEqual([0, 1, 2, 5]);
    expect(await rt.cluster.batches()).toMatchObject([{ name: "clerk", state: "finished", done: 4 }]);
  });

  test("pauses at its budget, which all workers share, fails no row, and goes on when run again", async () => {
    const { rt, batch, pay, asked } = await setUp(await newStore(), undefined, { price: { input: 1, output: 1 } });
    const paused = await batch(numbers(30), { budget: { modelCalls: 5 } });
    expect(paused).toMatchObject({ state: "paused", pause: { reason: "budget" }, counts: { returned: 5 } });
    expect(Object.keys(paused.counts).sort()).toEqual(["paused", "returned"]);
    expect(asked).toHaveLength(5);
    expect(await rt.cluster.depth()).toMatchObject({ queued: 0, running: 0 });
    const cost = (paused.usage.cost / 5) * 7.5;
    expect(await batch(numbers(30), { budget: { cost } })).toMatchObject({ state: "paused", counts: { returned: 12 } });
    expect(await batch(numbers(30))).toMatchObject({ state: "finished", counts: { returned: 30 }, skipped: 12 });
    expect([asked.length, pay.calls.length]).toEqual([30, 30]);
  });
});

test("transient failures are retried, and an empty account pauses the batch unless it can fail over", async () => {
  let isEmpty = false;
  const reply = (call) => {
    if (isEmpty) throw refusal(429, '{"error":{"type":"insufficient_quota","code":"insufficient_quota"}}');
    if (call <= 2) throw refusal(503, "{}");
    return PROGRAM;
  };
  const { batch, pay, asked } = await setUp(undefined, reply, {}, { backup: () => PROGRAM });
  expect((await batch(numbers(3), { retry: { baseDelayMs: 1 } })).counts).toEqual({ returned: 3 });
  isEmpty = true;
  const paused = await batch(numbers(500), { concurrency: 4 });
  expect(paused).toMatchObject({ state: "paused", pause: { reason: "billing" } });
  expect(Object.keys(paused.counts).sort()).toEqual(["paused", "returned"]);
  expect(asked.length).toBeLessThanOrEqual(5 + 4);
  expect((await batch(numbers(10), { retry: { models: ["main", "backup"] } })).counts).toEqual({ returned: 10 });
  expect(pay.calls).toHaveLength(10);
});

test("a batch reads no further ahead than it must, and stops when told to", async () => {
  const stop = new AbortController();
  const { batch, rt } = await setUp(undefined, (call) => {
    if (call === 10) stop.abort();
    return PROGRAM;
  });
  let read = 0;
  function* endless() {
    for (;;) yield { id: read, n: read++ };
  }
  const summary = await batch(endless(), { concurrency: 4, signal: stop.signal });
  expect(summary.state).toBe("cancelled");
  expect(read).toBeLessThanOrEqual(10 + 4 + 2);
  expect(await rt.cluster.depth()).toMatchObject({ queued: 0, running: 0 });
  const onResult = () => Promise.reject(new Error("The disk is full."));
  await expect(batch(endless(), { onResult })).rejects.toThrow("The disk is full.");
  await expect(batch([], { budget: { dollars: 1 } })).rejects.toThrow(/no option dollars/);
});

test("an alias's requests are spaced across workers", async () => {
  const times = [];
  const reply = () => times.push(Date.now()) && PROGRAM;
  const { rt, start, batch } = await setUp(scratchFolder(), reply, { requestsPerMinute: 600 });
  for (const host of [rt, await start()]) await host.worker({ concurrency: 2 });
  const began = Date.now();
  await batch(numbers(6));
  // Only a lower bound, which a slow machine cannot break.
  expect(times.map((time, place) => time - began >= place * 100)).toEqual(times.map(() => true));
});

test("the command reads a spreadsheet, writes CSV that holds no formula, and says what doctor would strand", () => {
  const cwd = scratchFolder();
  const config = (signature, key) => `import { agent, tool } from "onceover";
    export default {
      tools: { send: tool({ signature: "${signature}", once: { key: ${key} }, approval: ({ text }) => text === "ask", run: (args) => args }) },
      agents: { echo: agent({ signature: "(id :string, text :string) -> {text :string, n :int}", tools: ["send"],
        program: "(tool/send {:id data/id :text data/text}) {:text data/text :n -1}" }) },
    };`;
  const write = (name, text) => writeFileSync(join(cwd, name), text);
  const onceover = (...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: "utf8" });
  write("onceover.config.mjs", config("(id :string, text :string) -> :map", "({ id }) => id"));
  write("rows.csv", "\uFEFFID,Text\r\n1,=1+1\r\n2,a,b,c\r\n3,42\r\n4,ask\r\n");
  const run = onceover("batch", "echo", "rows.csv", "--id-column", "id", "--out", "out.csv");
  expect(run.stderr).toMatch(
    /line 3: invalid.*\nBatch echo finished.*1 planned.*\n.*\nTo review the plans: onceover plans list/,
  );
  expect(run.status).toBe(1);
  const written = readFileSync(join(cwd, "out.csv"), "utf8");
  expect(written).toMatch(
    /^\uFEFFid,line,status,text,n,note\n1,2,returned,'=1\+1,-1,\n,3,invalid,,,.+\n3,4,returned,42,-1,\n4,5,planned/,
  );

  expect(onceover("batch", "echo", "rows.csv", "--id-column", "idd", "--out", "out.csv").stderr).toContain(
    "no column idd",
  );
  expect(onceover("batch", "echo", "rows.csv", "--out", "rows.csv").stderr).toContain("cannot be the input");
  expect(readFileSync(join(cwd, "out.csv"), "utf8")).toBe(written);
  const [first] = onceover("batch", "echo", "rows.csv", "--id-column", "id").stdout.split("\n");
  expect(JSON.parse(first)).toMatchObject({
    id: "1",
    line: 2,
    status: "returned",
    skipped: true,
    value: { text: "=1+1" },
  });

  expect(onceover("doctor", "--pending").stdout).toContain("It fits every waiting mission (1).");
  write("onceover.config.mjs", config("(id :string, text :string) -> :any", "({ id }) => 'order-' + id"));
  const doctor = onceover("doctor", "--pending");
  expect(doctor.stdout).toContain("It would strand 1 waiting (echo/4): the tool send has changed.");
  expect(doctor.stdout).toContain("The tool send would change 2 recorded keys");
  expect(doctor.status).toBe(1);
});
