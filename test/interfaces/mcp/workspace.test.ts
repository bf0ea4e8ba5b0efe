import { expect, it } from "vitest";
import { agent, createClient, tool } from "../../../src/index.ts";
import { Workspace } from "../../../src/interfaces/code-mode/workspace.ts";
import { counted, onEachStore, startRuntime } from "../../support/runtime.ts";

async function open(config = {}, options = {}) {
  const pay = counted();
  const rt = await startRuntime({ ...config, tools: { pay, ...config.tools } });
  const workspace = new Workspace(rt, options);
  const run = async (program, session = "s") => workspace.reporter.report(await workspace.eval(program, session));
  const status = async (mission) => workspace.reporter.report(await workspace.look(mission));
  return { rt, pay, workspace, run, status };
}

onEachStore("code mode", (newStore) => {
  it("carries out a plan that was approved elsewhere, with no worker and without being asked", async () => {
    const store = await newStore();
    const { pay, run } = await open({ store });
    const { plan } = await run("(def paid (tool/pay {:n 1}))");
    const client = await createClient({ store });
    await client.plans.approve(plan.id, { by: "ann" }).finally(() => client.close());
    await expect.poll(() => pay.calls, { timeout: 20_000 }).toEqual([{ n: 1 }]);
    expect((await run("(:receipt paid)")).value).toBe("r1");
  });
});

it("keeps an applied program's definitions and repeats none of its calls, unless the session has moved on", async () => {
  const look = counted({ effect: "read", run: () => 5 });
  const { rt, pay, run, status } = await open({ tools: { look } });
  await run("(def base 10)");
  const first = await run("(def n (+ base (tool/look))) (def paid (pmap #(tool/pay {:n (+ n %)}) [1 2])) (rand)");
  expect((await run("n")).status).toBe("subject-failure");
  const applied = await rt.plans.apply(first.plan.id, { by: "ann" });
  const looks = look.calls.length;
  expect((await run("[n (count paid) *1]")).value).toEqual([15, 2, applied.value]);
  expect([look.calls.length, pay.calls.length]).toEqual([looks, 2]);

  const second = await run("(def late (tool/pay {:n base})) late");
  await run("(def base 11)");
  await rt.plans.apply(second.plan.id, { by: "ann" });
  expect(await status(second.mission)).toMatchObject({
    value: { receipt: "r3" },
    note: expect.stringMatching(/not kept/),
  });
  expect([(await run("late")).status, (await run("base")).value]).toEqual(["subject-failure", 11]);
});

it("sends a write once when two plans of different sessions hold it, and flags it under a new key", async () => {
  const { rt, pay, run, status } = await open();
  const both = await Promise.all([run("(tool/pay {:a 1 :b 2})"), run("(tool/pay {:b 2 :a 1})", "t")]);
  expect(both.filter(({ plan }) => plan.writes[0].repeats).length).toBe(1);
  for (const { plan } of both) await rt.plans.apply(plan.id, { by: "ann" });
  expect((await status(both[1].mission)).error.reason).toBe("repeated-write");
  const { plan } = await run('(tool/pay {:a 1 :b 2 :idempotency-key "new"}) (tool/pay {:a 2})');
  expect(plan.writes.map(({ repeats }) => repeats)).toEqual(["a write that was already sent", undefined]);
  expect(pay.calls.length).toBe(1);
});

it("repeats no allowed write when a failed program is sent again, and flags one that is forced", async () => {
  const { pay, run } = await open({}, { writes: "allow" });
  expect(await run("(inc (tool/pay {:n 1}))")).toMatchObject({
    status: "subject-failure",
    writes: [{ state: "done" }],
  });
  expect((await run("(tool/pay {:n 1})", "another")).writes).toEqual([{ tool: "pay", args: { n: 1 }, state: "done" }]);
  expect(pay.calls.length).toBe(1);
  expect((await run('(tool/pay {:n 1 :idempotency-key "k"})')).writes[0].repeats).toContain("already sent");
});

it("goes on with an approved plan only once an operator has ended its doubt", async () => {
  const flaky = counted({ run: () => Promise.reject(new Error("socket hang up")) });
  const { rt, pay, run, status } = await open({ tools: { flaky } });
  const { plan, mission } = await run("(tool/flaky {}) (tool/pay {}) :end");
  await rt.plans.approve(plan.id, { by: "ann" });
  expect([(await status(mission)).status, (await status(mission)).status]).toEqual(["in-doubt", "in-doubt"]);
  expect((await run("(tool/pay {:other 1})")).status).toBe("in-doubt");
  await rt.ledger.resolve((await rt.ledger.list({ state: "in-doubt" }))[0].id, { done: true });
  await expect.poll(async () => (await status(mission)).value).toBe("end");
  expect([flaky.calls.length, pay.calls]).toEqual([1, [{}]]);
});

it("bounds what it gives, and says so", async () => {
  const { run } = await open({}, { maxCharacters: 500 });
  const big = await run(
    '(dotimes [_ 999] (println "line")) (mapv (fn [n] {:n n :text (str (range 200))}) (range 999))',
  );
  expect(big).toMatchObject({
    cut: expect.stringMatching(/only a preview.*\*1/),
    printed: expect.stringMatching(/\[cut: \d+ more/),
  });
  expect([big.value, JSON.stringify(big).length < 1600, (await run("(count *1)")).value]).toEqual([
    undefined,
    true,
    999,
  ]);
  const { plan } = await run("(doseq [n (range 100)] (tool/pay {:n n :text (str (range 999))}))");
  expect([plan.writes.at(-1), JSON.stringify(plan).length < 5000]).toEqual(["[cut: 88 more writes]", true]);
});

it("hides secret fields wherever a program has copied them, and a provider's own words", async () => {
  const user = tool({ effect: "read", secret: ["ssn", "pin"], run: () => ({ ssn: "078-05-1120", pin: 73914 }) });
  const models = {
    main: () => Promise.reject(Object.assign(new Error("no"), { statusCode: 400, responseBody: "078 raw" })),
  };
  const { run, workspace } = await open({ tools: { user }, agents: { ask: agent({ prompt: "Hi" }) }, models });
  const reports = [
    await run("(def u (tool/user)) (println u) [u (:ssn u) (:pin u) {(:ssn u) 1}]"),
    await run('(fail (str "bad " (:ssn u)))'),
    await run("(tool/pay {:note (:ssn u)})"),
    await run("(repeat 9999 (:ssn u))"),
    await workspace.reporter.report(await workspace.runAgent("ask", {})),
  ];
  expect(reports[0].value.slice(1, 3)).toEqual(["[redacted]", "[redacted]"]);
  expect(reports[4].status).toBe("provider-failure");
  expect(JSON.stringify(reports)).not.toMatch(/078[- ]|\b73914\b|diagnostics/);
});

it("keeps only the sessions used most recently", async () => {
  const { run } = await open();
  for (let n = 0; n <= 32; n++) await run(`(def x ${n})`, `s${n}`);
  expect([(await run("x", "s1")).value, (await run("x", "s0")).status]).toEqual([1, "subject-failure"]);
});
