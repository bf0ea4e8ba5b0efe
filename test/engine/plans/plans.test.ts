import { describe, expect, it, onTestFinished } from "vitest";
import { agent, createClient, Declined } from "../../../src/index.ts";
import { counted, onEachStore, scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";

const ops = { by: "ops" };
const clerk = agent({ signature: "() -> :any", prompt: "Settle it.", tools: ["*"] });

async function bank({ tools = {}, agents = {}, ...options } = {}) {
  const world = { balance: 10 };
  const balance = counted({
    effect: "read",
    run: () => (world.balance instanceof Error ? Promise.reject(world.balance) : world.balance),
  });
  const all = { pay: counted(), mail: counted(), balance, ...tools };
  const rt = await startRuntime({ ...options, tools: all, agents: { clerk, ...agents } });
  const plan = async (program, more) => (await rt.eval(program, { dryRun: true, ...more })).plan;
  return { rt, world, plan, apply: ({ id }, more) => rt.plans.apply(id, { ...ops, ...more }), ...all };
}

const argsOf = ({ writes }) => writes.map(({ args }) => args);

onEachStore("plans", (newStore) => {
  it("send nothing in a dry run, at any depth of child agent, prelude or pmap", async () => {
    const preludes = [{ source: '(ns books "Books.") (defn settle "Pays." [n] (tool/pay {:n n}))' }];
    const inner = agent({ signature: "(n :int) -> :any", prompt: "Pay {{n}}.", tools: ["pay"] });
    const outer = agent({
      signature: "(n :int) -> :any",
      program: "(pmap #(tool/inner {:n (+ data/n %)}) [1 2])",
      tools: ["inner", "pay"],
    });
    const main = scripted("(return (books/settle data/n))");
    const { plan, apply, pay } = await bank({
      preludes,
      agents: { inner, outer },
      models: { main },
      store: await newStore(),
    });
    const made = await plan("(pmap #(tool/outer {:n %}) [10 20])");
    expect([argsOf(made).map(({ n }) => n), made.complete, pay.calls]).toEqual([[11, 12, 21, 22], true, []]);
    const { value } = await apply(made);
    expect([
      value
        .flat()
        .map(({ receipt }) => receipt)
        .sort(),
      pay.calls.length,
      main.requests.length,
    ]).toEqual([["r1", "r2", "r3", "r4"], 4, 4]);
  });

  it("get one decision from racing approvals and a rejection", async () => {
    const store = await newStore();
    const { rt, plan, apply, pay } = await bank({ store });
    const client = await createClient({ store });
    onTestFinished(() => client.close());
    const ends = [];
    for (let n = 0; n < 6; n++) {
      const made = await plan(`(tool/pay {:n ${n}})`);
      const racers = [
        () => apply(made, { by: "a" }),
        () => apply(made, { by: "b" }),
        () => client.plans.approve(made.id, { by: "c" }),
      ];
      const reject = () => [rt, client][n % 2].plans.reject(made.id, { by: "r" });
      const settled = await Promise.allSettled(
        (n < 3 ? [...racers, reject] : [reject, ...racers]).map((race) => race()),
      );
      const { state, decision } = await rt.plans.get(made.id);
      const [a, b, approval] = n < 3 ? settled : settled.slice(1);
      const wasRejected = decision.by === "r";
      expect([state, a.value.status, approval.status, settled.at(n < 3 ? -1 : 0).status]).toEqual(
        wasRejected
          ? ["rejected", "cancelled", "rejected", "fulfilled"]
          : ["applied", "returned", "fulfilled", "rejected"],
      );
      expect(b.value).toEqual(a.value);
      if (!wasRejected) ends.push({ n });
    }
    expect(pay.calls).toEqual(ends);
  });

  it("hold nothing that is made up, whatever a program does with a pending value", async () => {
    const { plan } = await bank({ store: await newStore() });
    const looks = [
      "(if r 1 2)",
      "(inc (:receipt r))",
      "(= r nil)",
      "(count (str r))",
      "(nil? r)",
      "(count r)",
      "(pr-str r)",
      "(str [r])",
      "(some identity [r])",
      "(get {1 2} r)",
      "(sort [r 1])",
    ];
    for (const look of looks) {
      const made = await plan(`(let [r (tool/pay {})]
        (try (tool/mail {:seen ${look}}) (catch Exception e (tool/mail {:caught true})) (finally (tool/mail {:last true}))))`);
      expect([look, made.writes.map(({ tool }) => tool), made.complete]).toEqual([look, ["pay"], false]);
    }
    expect(await plan("(tool/mail {:count (count (mapv #(tool/pay {:n %}) [1 2]))})")).toMatchObject({
      complete: true,
      writes: [{}, {}, { args: { count: 2 } }],
    });
  });

  it("apply at the first try with timestamps, UUIDs and model text, and go stale on a changed balance", async () => {
    let answers = 0;
    const { world, plan, apply, pay } = await bank({
      models: { main: () => `text ${++answers}` },
      store: await newStore(),
    });
    const stamped =
      '{:at (System/currentTimeMillis) :id (str (random-uuid)) :note (llm-query "Say") :some (pos? (tool/balance))}';
    const program = `(dotimes [_ 2] (tool/pay ${stamped})) (tool/pay {:at (System/currentTimeMillis)})`;
    for (const balance of [10, 7]) {
      const made = await plan(program);
      world.balance = balance;
      await expect.poll(() => Date.now()).toBeGreaterThan(made.writes[2].args.at);
      expect((await apply(made)).status).toBe("returned");
      expect(pay.calls.splice(0)).toEqual(argsOf(made));
    }
    const made = await plan(program);
    world.balance = 0;
    const { plan: next } = await apply(made);
    expect([next.changes.reads.length, next.changes.added.length, pay.calls, answers]).toEqual([2, 2, [], 6]);
  });
});

describe("the check before a plan is applied", () => {
  it("leaves the plan approved when a read gives no answer, and can be waived", async () => {
    const { rt, world, plan, apply, pay } = await bank();
    const plans = [await plan("(tool/pay {:a (tool/balance)})"), await plan("(tool/pay {:b (tool/balance)})")];
    world.balance = new Error("503");
    for (const made of plans)
      expect((await apply(made)).error).toMatchObject({
        reason: "refresh-failed",
        message: expect.stringContaining("503"),
      });
    expect([(await rt.plans.list({ state: "approved" })).length, pay.calls]).toEqual([2, []]);
    await apply(plans[0], { asRecorded: true, by: "lead" });
    world.balance = 10;
    await apply(plans[1]);
    expect([pay.calls, (await rt.plans.get(plans[0].id)).decision.by]).toEqual([[{ a: 10 }, { b: 10 }], "lead"]);
  });

  it("says so when the program would now fail, or write nothing", async () => {
    const { world, plan, apply, pay } = await bank();
    const plans = [
      await plan('(if (pos? (tool/balance)) (tool/pay {}) (fail "empty"))'),
      await plan("(when (pos? (tool/balance)) (tool/pay {}))"),
    ];
    world.balance = 0;
    const [failing, idle] = await Promise.all(plans.map(async (made) => (await apply(made)).plan));
    expect(failing).toMatchObject({
      writes: [],
      error: { message: expect.stringContaining("empty") },
      changes: { removed: [{ tool: "pay" }] },
    });
    expect([(await apply(failing)).status, (await apply(idle)).status, pay.calls]).toEqual([
      "subject-failure",
      "returned",
      [],
    ]);
  });

  it("survives a model that fails when a changed read changes the question", async () => {
    let isDown = false;
    const main = ({ messages }) => (isDown ? Promise.reject(new Error("down")) : messages[0].content.match(/\d+/)[0]);
    const { world, plan, apply } = await bank({ models: { main } });
    const made = await plan('(tool/pay {:note (llm-query (str "Spell " (tool/balance)))})');
    [world.balance, isDown] = [7, true];
    expect((await apply(made)).error.reason).toBe("refresh-failed");
    isDown = false;
    expect(argsOf((await apply(made)).plan)).toEqual([{ note: "7" }]);
  });

  it("is stale when the model was shown the old answer, even through a child, and asks it nothing", async () => {
    const reader = agent({ signature: "() -> :int", program: "(tool/balance)", tools: ["balance"] });
    const main = scripted("(tool/reader)", "(return (tool/pay {:cents 10}))");
    const { rt, world, apply, pay } = await bank({ agents: { reader }, models: { main } });
    const { plan } = await rt.runOutcome("clerk", {}, { dryRun: true });
    world.balance = 7;
    const stale = await apply(plan);
    expect([stale.plan.changes, pay.calls, main.requests.length, stale.usage.modelCalls]).toMatchObject([
      { reads: [{ after: 7 }], added: [] },
      [],
      2,
      2,
    ]);
  });

  it("refuses a runtime that lacks a tool, or in which a read is a write", async () => {
    const store = scratchFolder();
    const made = await (await bank({ store })).plan("(tool/pay {:n (tool/balance)})");
    const bare = await startRuntime({ store });
    await expect(bare.plans.apply(made.id, ops)).rejects.toThrow("the tool pay is missing");
    expect((await bare.plans.get(made.id)).state).toBe("pending");
    const other = await bank({ store, tools: { balance: counted() } });
    expect([(await other.apply(made)).error.reason, other.balance.calls]).toEqual(["refresh-failed", []]);
  });
});

describe("applying", () => {
  it("makes the reads that follow a write afresh, and holds a write that then differs", async () => {
    const paid = new Set();
    const pay = counted({ run: ({ n }) => paid.add(n).size });
    const seen = counted({ effect: "read", run: ({ n }) => paid.has(n) });
    const slow = counted({ effect: "read", run: ({ n }) => new Promise((done) => setTimeout(done, n * 20, n)) });
    const { plan, apply } = await bank({ tools: { pay, seen, slow } });
    const made = await plan(
      "(pmap (fn [n] (tool/slow {:n n}) [(tool/seen {:n n}) (do (tool/pay {:n n}) (tool/seen {:n n}))]) [0 1 2])",
    );
    expect([made.readsAfterWrite, (await apply(made)).value]).toEqual([[], Array(3).fill([false, true])]);
    const between = await plan("(tool/pay {:n 5}) (tool/pay {:n 6 :saw (tool/seen {:n 5})}) (tool/seen {:n 5})");
    expect(between.readsAfterWrite).toEqual([{ tool: "seen", args: { n: 5 }, line: 1 }]);
    const { plan: next } = await apply(between);
    expect([argsOf(next), pay.calls.at(-1)]).toEqual([[{ n: 6, saw: true }], { n: 5 }]);
    expect([(await apply(next)).value, pay.calls.at(-1)]).toEqual([true, { n: 6, saw: true }]);
  });

  it("keeps an approved write behind a new one that a child holds, and lists those left unsent", async () => {
    const pay = counted({ run: () => Promise.reject(new Declined("no")) });
    const child = agent({
      signature: "() -> :int",
      program: "(try (tool/pay {}) (catch Exception e (tool/mail {:n 1}))) 1",
      tools: ["pay", "mail"],
    });
    const { plan, apply, mail } = await bank({ tools: { pay }, agents: { child } });
    const second = await apply(await plan("(tool/child) (tool/mail {:n 2})"));
    expect([argsOf(second.plan), mail.calls, second.effects.map(({ state }) => state)]).toEqual([
      [{ n: 1 }, { n: 2 }],
      [],
      ["declined", "held", "held"],
    ]);
    expect((await apply(await plan("(tool/pay {}) (tool/mail {})"))).effects.map(({ state }) => state)).toEqual([
      "declined",
      "unsent",
    ]);
  });

  it("makes the write of a turn that then fails, and holds the next turn's", async () => {
    const main = scripted("(tool/pay {}) (budget/remaining) (inc nil)", "(tool/pay {}) (return (tool/mail {}))");
    const { rt, apply, pay } = await bank({ models: { main } });
    const { plan } = await rt.runOutcome("clerk", {}, { dryRun: true });
    expect(plan).toMatchObject({ complete: false, error: { line: 1 } });
    const second = await apply(plan);
    expect([second.plan.writes.map(({ tool }) => tool), (await apply(second.plan)).status, pay.calls.length]).toEqual([
      ["mail"],
      "returned",
      1,
    ]);
    expect(await apply(plan)).toEqual(second);
  });

  it("gives the same outcome after its mission was restarted", async () => {
    const main = scripted('(tool/pay {}) (fail "no")', "(return 1)");
    const { rt, apply } = await bank({ models: { main } });
    const { plan } = await rt.runOutcome("clerk", {}, { dryRun: true, mission: "m" });
    const failed = await apply(plan);
    expect([failed.status, await rt.run("clerk", {}, { mission: "m" })]).toEqual(["subject-failure", 1]);
    expect(await apply(plan)).toEqual(failed);
  });

  it("does nothing for a plan whose mission was cancelled, or for another tenant", async () => {
    const { rt, plan, apply, pay } = await bank();
    const made = await plan("(tool/pay {})", { mission: "m", tenant: "a" });
    await expect(apply(made, { tenant: "b" })).rejects.toThrow("There is no plan");
    await expect(rt.plans.apply(made.id)).rejects.toThrow("needs `by`");
    expect([await rt.plans.list({ tenant: "b" }), await rt.plans.get(made.id, { tenant: "b" })]).toEqual([
      [],
      undefined,
    ]);
    await rt.missions.cancel("m", { tenant: "a" });
    expect([(await apply(made)).status, pay.calls]).toEqual(["cancelled", []]);
  });

  it("ends a plan whose mission is cancelled between two of its writes", async () => {
    const stop = counted({ run: async () => void (await rt.missions.cancel("m", { by: "ann" })) });
    const { rt, plan, apply, pay } = await bank({ tools: { stop } });
    const made = await plan("(tool/stop {}) (tool/pay {})", { mission: "m" });
    expect([(await apply(made)).status, pay.calls]).toEqual(["cancelled", []]);
    expect(await rt.plans.get(made.id)).toMatchObject({ state: "rejected", decision: { by: "ann" }, approvals: [ops] });
  });

  it("runs a session's program with the definitions that it had", async () => {
    const { rt, world, apply, pay } = await bank();
    const session = rt.session();
    await session.eval("(def fee 2)");
    const { plan } = await session.eval("(tool/pay {:cents (- (tool/balance) fee)})", { dryRun: true });
    await session.eval("(def fee 3)");
    world.balance = 7;
    await apply((await apply(plan)).plan);
    expect([pay.calls, (await session.eval("fee")).value]).toEqual([[{ cents: 5 }], 3]);
  });
});

it("shows the programs that led to a write, but none that failed", async () => {
  const programs = ["(defn settle [] (tool/pay {}))", "(inc nil)", "(settle)\n(tool/mail {})"];
  const { rt } = await bank({ models: { main: scripted(...programs) } });
  const { plan } = await rt.runOutcome("clerk", {}, { dryRun: true });
  expect(plan.programs.map((program) => program.trim())).toEqual([programs[0], programs[2]]);
  expect(plan.writes.map(({ program, line }) => [program, line])).toEqual([
    [1, 0],
    [1, 2],
  ]);
});

it("tells an agent of a rejection that it does not catch, and holds what it does next", async () => {
  const main = scripted("(tool/pay {:cents 9}) (return 1)", "(tool/pay {:cents 1}) (return 2)");
  const { rt, pay } = await bank({ tools: { pay: counted({ approval: ({ cents }) => cents > 5 }) }, models: { main } });
  const { plan } = await rt.runOutcome("clerk");
  const next = await rt.plans.reject(plan.id, { ...ops, resume: true, note: "too much" });
  expect([argsOf(next.plan), pay.calls]).toEqual([[{ cents: 1 }], []]);
  expect(main.requests[1].messages.at(-1).content).toContain("ops rejected this write: too much");
});

it("does not send a write in doubt again in a dry run", async () => {
  const pay = counted({ idempotent: { forMs: 600_000 }, run: () => Promise.reject(new Error("socket hang up")) });
  const { rt } = await bank({ tools: { pay } });
  await rt.eval("(tool/pay {})", { mission: "m" });
  pay.calls.length = 0;
  expect([(await rt.eval("(tool/pay {})", { mission: "m", dryRun: true })).status, pay.calls]).toEqual([
    "in-doubt",
    [],
  ]);
});

describe("an approval predicate", () => {
  it("sees parallel writes one at a time, without those that were declined, and cannot change them", async () => {
    const approval = async ({ cents }, { writes }) => {
      const total = writes.reduce((sum, { args }) => sum + args.cents, cents);
      for (const { args } of writes) args.tampered = true;
      return total > 100;
    };
    const pay = counted({ approval, run: ({ bad }) => (bad ? Promise.reject(new Declined("no")) : 1) });
    const { rt } = await bank({ tools: { pay } });
    const { plan, effects } = await rt.eval(
      "(try (tool/pay {:cents 90 :bad true}) (catch Exception e nil)) (pmap #(tool/pay {:n % :cents 40}) (range 4))",
    );
    expect([pay.calls.length, plan.writes.length]).toEqual([3, 2]);
    expect(JSON.stringify(effects)).not.toContain("tampered");
  });

  it("holds when it throws", async () => {
    const { rt, pay } = await bank({ tools: { pay: counted({ approval: () => null.x }) } });
    expect([(await rt.eval("(tool/pay {})")).status, pay.calls]).toEqual(["planned", []]);
  });
});

describe("policies", () => {
  const policies = {
    cap: ({ writes }) =>
      writes[0].args.cents > 1000 ? { reject: "over the cap" } : writes[0].args.cents === 13 ? null.x : undefined,
    small: ({ writes }) => (writes[0].args.cents < 100 ? "approve" : undefined),
  };
  const approving = () => ({ policies, tools: { pay: counted({ approval: true }) } });

  it("approve, reject or leave each plan, and are recorded as who decided", async () => {
    const { rt, pay } = await bank(approving());
    const statuses = [];
    for (const cents of [5, 5000, 500, 13]) statuses.push((await rt.eval(`(tool/pay {:cents ${cents}})`)).status);
    expect(statuses).toEqual(["returned", "cancelled", "planned", "planned"]);
    expect((await rt.plans.list()).map(({ decision }) => decision?.by)).toEqual([
      "policy:small",
      "policy:cap",
      undefined,
      undefined,
    ]);
    expect([(await rt.eval("(tool/pay {:cents 6})", { dryRun: true })).status, pay.calls]).toEqual([
      "planned",
      [{ cents: 5 }],
    ]);
  });

  it("keep a session's definitions", async () => {
    const session = (await bank(approving())).rt.session();
    await session.eval("(def cents 5)");
    await session.eval("(def r (tool/pay {:cents cents}))");
    expect((await session.eval("[cents r]")).value).toEqual([5, { receipt: "r1" }]);
  });

  it("leave to a person a plan that keeps going stale", async () => {
    let cents = 20;
    const { rt, pay } = await bank({
      policies,
      tools: { ...approving().tools, balance: counted({ effect: "read", run: () => cents++ }) },
    });
    expect([(await rt.eval("(tool/pay {:cents (tool/balance)})")).status, pay.calls]).toEqual(["planned", []]);
    expect((await rt.plans.list()).map(({ state }) => state)).toEqual(["stale", "stale", "stale", "pending"]);
  });
});
