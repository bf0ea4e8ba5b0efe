import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { codeMode, Declined, tool } from "../../../src/index.ts";
import { Workspace } from "../../../src/interfaces/code-mode/workspace.ts";
import { counted, onEachStore, scratchFolder, startRuntime } from "../../support/runtime.ts";

/** Two hosts on one store, which take turns to answer requests, each with a `codeMode` of its own. */
async function service(options = {}, { store = scratchFolder(), tools = {}, ...config } = {}) {
  const pay = counted();
  const hosts = [];
  for (const _ of [0, 1]) hosts.push(await startRuntime({ store, tools: { pay, ...tools }, ...config }));
  let requests = 0;
  async function run(program, { cursor, ...more } = {}) {
    const code = codeMode(hosts[requests++ % 2], { id: "c-1", ...options, ...more });
    return JSON.parse(await code.execute({ program, cursor }).finally(code.close));
  }
  return { rt: hosts[0], pay, run };
}

const ALLOW = { writes: "allow" };
const RANDOM = "(tool/pay {:ref (str (random-uuid))})";

onEachStore("a code mode with an id", (newStore) => {
  it("keeps its definitions and its plans from one request to the next", async () => {
    const look = counted({ effect: "read", run: () => 5 });
    const { rt, pay, run } = await service({}, { store: await newStore(), tools: { look } });
    await run("(def n (tool/look))");
    const program = "(def paid (tool/pay {:n n :ref (str (random-uuid))}))";
    const { plan, mission } = await run(program);
    expect(await run(program)).toMatchObject({ plan: { id: plan.id }, resent: expect.any(String) });
    expect(look.calls.length).toBe(1);
    await rt.plans.apply(plan.id, { by: "ann" });
    expect(await run("[n (:receipt paid)]")).toMatchObject({ value: [5, "r1"], meanwhile: [{ mission }] });
    expect(await run("*1")).toEqual({ status: "returned", value: [5, "r1"] });
    expect([(await run(program)).mission, pay.calls.length]).toEqual([mission, 1]);
    for (const other of [{ id: "c-2" }, { tenant: "t" }])
      expect((await run("n", other)).status).toBe("subject-failure");
  });

  it("runs a call once when it comes to two hosts together, and others one at a time", async () => {
    const { pay, run } = await service(ALLOW, { store: await newStore() });
    const reports = await Promise.all([1, 2, 3, 4].map(() => run(RANDOM)));
    expect([new Set(reports.map(({ mission }) => mission)).size, pay.calls.length]).toEqual([1, 1]);
    await run("(def n 0)");
    await Promise.all([1, 2, 3, 4].map((more) => run(`(def n (+ n ${more}))`)));
    expect((await run("n")).value).toBe(10);
  });
});

it("takes the same text for a new call only where the session has changed its meaning", async () => {
  const { pay, run } = await service(ALLOW);
  const program = "(tool/pay {:to payee :ref (str (random-uuid))})";
  for (const next of ['(def payee "a")', program, "(count payee)", program, '(def payee "b")', program, program])
    await run(next);
  for (const next of ['"c"', "(tool/pay {:to *1})", '"d"', "(tool/pay {:to *1})"]) await run(next);
  for (const next of [RANDOM, "(def other 1)", RANDOM]) await run(next);
  expect(pay.calls.map(({ to }) => to)).toEqual(["a", "b", "c", "d", undefined]);
});

it("runs a program that only reads afresh each time", async () => {
  const look = counted({ effect: "read" });
  const { run } = await service({}, { tools: { look } });
  for (const _ of [1, 2]) expect((await run("(tool/look {})")).resent).toBeUndefined();
  expect(look.calls.length).toBe(2);
});

it("runs a call again if all its writes were declined, but not once a write that it made is pruned", async () => {
  const book = counted({ run: () => Promise.reject(new Declined("Full.")) });
  const { rt, pay, run } = await service({ ...ALLOW, maxCharacters: 50 }, { tools: { book } });
  for (const _ of [1, 2]) {
    await run("(try (tool/book {}) (catch Exception e :full))");
    await run(RANDOM);
    expect((await run("(vec (range 99))")).status).toBe("returned");
    await rt.missions.prune({ olderThanMs: 0 });
  }
  expect([book.calls.length, pay.calls.length]).toEqual([2, 1]);
});

it("needs no store while it has no id and only reads", async () => {
  const store = join(scratchFolder(), "store");
  const code = codeMode(await startRuntime({ store }));
  expect([JSON.parse(await code.execute({ program: "(+ 1 2)" })).value, existsSync(store)]).toEqual([3, false]);
});

it("never advises a new key for a write that an earlier program made, and marks a plan that repeats it", async () => {
  const { pay, run } = await service(ALLOW);
  await run('(tool/pay {:n 1}) (tool/pay {:n 2 :idempotency-key "k"})');
  for (const n of [1, 2]) {
    const { error } = await run(`(tool/pay {:n ${n}})`);
    expect([error.reason, /key/.test(error.message)]).toEqual(["repeated-write", false]);
  }
  const { plan } = await run('(tool/pay {:n 1 :idempotency-key "new"})', { writes: "hold" });
  expect([plan.writes[0].repeats, pay.calls.length]).toEqual(["a write that was already sent", 2]);
});

it("remembers a refusal and a rejection on another host", async () => {
  const big = counted({ approval: true });
  const policies = { all: () => "approve" };
  const { rt, pay, run } = await service(ALLOW, { tools: { big }, policies });
  await run('(tool/pay {:memo "one"}) (fail 1)');
  expect((await run('(tool/pay {:memo "two"})')).error.reason).toBe("possible-repeat");
  expect((await run('(tool/pay {:memo "two"})')).status).toBe("planned");

  await run("(tool/big {})", { writes: "hold", review: () => ({ approved: false, by: "ann" }) });
  const { plan } = await run("(tool/big {})");
  expect((await rt.plans.get(plan.id)).writes[0].caution).toMatchObject({ reason: "was-rejected" });
  expect([pay.calls.length, big.calls.length]).toEqual([1, 0]);
});

it("does not give a program the write of one that is still running", async () => {
  let release;
  const slow = tool({ effect: "read", run: () => new Promise((resolve) => (release = resolve)) });
  const pay = counted();
  const workspace = new Workspace(await startRuntime({ tools: { pay, slow } }), ALLOW);
  const first = workspace.eval("(tool/pay {:n 1}) (tool/slow)", "a");
  await expect.poll(() => release).toBeDefined();
  expect((await workspace.eval("(tool/pay {:n 1})", "b")).outcome.error.reason).toBe("repeated-write");
  expect((await workspace.eval("(tool/pay {:n 2})", "b")).outcome.status).toBe("returned");
  release(1);
  expect((await first).outcome.effects).toHaveLength(1);
});

it("does not read a session's failed missions again for each program", async () => {
  const rt = await startRuntime({ tools: { pay: counted() } });
  const session = rt.session({ data: { orders: Array.from({ length: 20 }, (_, n) => `A-${n}`) } });
  for (let n = 0; n < 20; n++) await session.eval(`(tool/pay {:order (nth data/orders ${n})}) (fail 1)`);
  await session.eval("1");
  const read = vi.spyOn(rt.host.database, "getMany");
  await session.eval("2");
  expect(read.mock.calls.flatMap(([, ids]) => ids)).toEqual([]);
});

it("hides a secret that another host met", async () => {
  const user = tool({ effect: "read", secret: ["ssn"], run: () => ({ ssn: "078-05-1120" }) });
  const { run } = await service(ALLOW, { tools: { user } });
  await run("(def copy (:ssn (tool/user)))");
  await run("1");
  expect((await run("copy")).value).toBe("[redacted]");
});

it("forgets what was pruned or erased, and refuses other inputs until then", async () => {
  const { rt, run } = await service({ data: { n: 1 }, labels: { customer: "c-7" } });
  await run("(def kept data/n)");
  expect((await run("kept", { data: { n: 2 } })).error.message).toContain("other inputs");
  expect((await run("kept")).value).toBe(1);
  await rt.missions.prune({ olderThanMs: 0 });
  expect((await run("kept")).status).toBe("subject-failure");
  await run("(def kept 2)");
  await rt.missions.erase({ labels: { customer: "c-7" }, by: "ann" });
  expect((await run("kept")).status).toBe("subject-failure");
});

it("holds all its requests to one budget", async () => {
  const look = counted({ effect: "read" });
  const { run } = await service({ budget: { toolCalls: 5 } }, { tools: { look } });
  expect((await run("(mapv #(tool/look {:n %}) [1 2])")).budget).toEqual({ toolCalls: 3 });
  const reports = await Promise.all(["a", "b"].map((key) => run(`(mapv #(tool/look {:${key} %}) [1 2])`)));
  expect(reports.map(({ error }) => error?.reason).sort()).toEqual(["tool-call-limit", undefined]);
  expect([await run("1"), look.calls.length]).toMatchObject([{ value: 1, budget: { toolCalls: 0 } }, 5]);
  await expect(run("1", { budget: { tokens: -1 } })).rejects.toThrow("budget.tokens must be a number");
});

it.each([
  ["(vec (range 300))", (pages) => pages.flat(), Array.from({ length: 300 }, (_, n) => n)],
  ['(zipmap (map #(str "k" %) (range 60)) (range))', (pages) => Object.keys(Object.assign({}, ...pages)).length, 60],
  ['(apply str (repeat 200 "a😀"))', (pages) => pages.map((page) => page.toWellFormed()).join(""), "a😀".repeat(200)],
  ['[(apply str (repeat 450 "x"))]', (pages) => JSON.parse(pages.join("")), ["x".repeat(450)]],
])("pages %s, on whichever host is asked", async (program, joined, whole) => {
  const { rt, run } = await service({ maxCharacters: 200 });
  const first = await run(program);
  const pages = [];
  for (let { cursor } = first; cursor; ) {
    const next = await run(program, { cursor });
    pages.push(next.page);
    cursor = next.cursor;
  }
  expect([pages.length > 2, joined(pages)]).toEqual([true, whole]);
  await expect(run(program, { cursor: first.cursor, id: "c-2" })).rejects.toThrow("no longer kept");
  await rt.missions.prune({ olderThanMs: 0 });
  await expect(run(program, { cursor: first.cursor })).rejects.toThrow("no longer kept");
});

it("names a cut value by where it now stands", async () => {
  const rows = tool({ run: () => Array.from({ length: 500 }, (_, n) => n) });
  const { rt, run } = await service({}, { tools: { rows } });
  await rt.plans.apply((await run("(tool/rows)")).plan.id, { by: "ann" });
  expect((await run("[:something :else]")).meanwhile[0].cut).toContain("It is *2");
  expect((await run("(count *2)")).value).toBe(500);
});

it("moves a server's writes to a new scope only after a quiet spell with nothing open", async () => {
  const pay = counted();
  const rt = await startRuntime({ tools: { pay } });
  const { database } = rt.host;
  const getMany = database.getMany.bind(database);
  let hours = 0;
  const later = (loaded) => loaded && { ...loaded, now: loaded.now + hours * 3_600_000 };
  const clock = vi
    .spyOn(database, "getMany")
    .mockImplementation(async (...args) => (await getMany(...args)).map(later));
  onTestFinished(() => clock.mockRestore());
  async function restarted(program, writes = "allow") {
    const workspace = new Workspace(rt, { id: "server", writes });
    await workspace.writeScope.renew(workspace.pending, writes);
    return (await workspace.eval(program, { connection: `${hours}` })).outcome;
  }
  await restarted("(tool/pay {})");
  const { plan } = await restarted("(tool/pay {:other 1})", "hold");
  hours = 9;
  expect((await restarted("[(tool/pay {})]")).error.reason).toBe("repeated-write");
  await rt.plans.reject(plan.id, { by: "ann" });
  hours = 7;
  expect((await restarted("[[(tool/pay {})]]")).error.reason).toBe("repeated-write");
  hours = 9;
  expect([(await restarted("[[[(tool/pay {})]]]")).status, pay.calls.length]).toEqual(["returned", 2]);
});

it("takes no Yes to a plan that was edited while it was being read", async () => {
  const wire = counted({ approval: { approvers: 2 } });
  const { rt, run } = await service({}, { tools: { wire } });
  const review = async ({ id }) => {
    await rt.plans.approve(id, { by: "bob", edit: { 0: { cents: 900 } } });
    return { approved: true, by: "ann" };
  };
  const report = await run("(tool/wire {:cents 5})", { review });
  expect([report, wire.calls]).toMatchObject([{ status: "planned", plan: { writes: [{ args: { cents: 900 } }] } }, []]);
});

it("reports a wait, gives a resent program the same one, and wakes it with no worker", async () => {
  const { rt, pay, run } = await service(ALLOW);
  const program = `${RANDOM} (def heard (wait/signal "bank")) (wait/sleep "1s") (tool/pay {:heard heard})`;
  const { mission, ...first } = await run(program);
  expect(first).toMatchObject({ status: "waiting", signal: "bank" });
  expect(await run(program)).toMatchObject({ status: "waiting", mission });
  await rt.signal(mission, "bank", "ok");
  await expect.poll(() => pay.calls.slice(1), { timeout: 20_000 }).toEqual([{ heard: "ok" }]);
  expect(await run("heard")).toMatchObject({ value: "ok", meanwhile: [{ mission, status: "returned" }] });
});
