import { expect, it } from "vitest";
import { z } from "zod";
import { agent, createClient, Declined } from "../../../src/index.ts";
import { counted, onEachStore, scratchFolder, scripted } from "../../support/runtime.ts";
import { order, sentFor, shop } from "./shop.ts";

const REFUNDS = "(count (mapv tool/refund data/refunds))";
const refunds = Array.from({ length: 30 }, (_, n) => ({ order: `A-${n}`, cents: n === 17 ? 990_000 : 990 }));
const ONE = '(tool/refund {:order "A-1" :cents 9000})';
const less = { edit: { 0: { cents: 900 } } };
const LESS = [["refund", { order: "A-1", cents: 900 }]];

/** A read that fails the first time, so that its mission must be run again. */
function flaky() {
  let tries = 0;
  return counted({ effect: "read", run: () => (tries++ === 0 ? Promise.reject(new Error("503")) : "ok") });
}

async function approveElsewhere(store, { plan }, decision) {
  const client = await createClient({ store });
  return client.plans.approve(plan.id, { by: "ann", ...decision }).finally(() => client.close());
}

onEachStore("deciding in part", (newStore) => {
  it("leaves out one wrong refund in 30, in a fixed workflow", async () => {
    const agents = { refunder: agent({ program: REFUNDS, tools: ["refund"] }) };
    const { rt, sent, apply } = await shop({ store: await newStore(), agents });
    const planned = await rt.runOutcome("refunder", { refunds });
    const outcome = await apply(planned, { omit: [17], note: "Too much." });
    expect([outcome.status, sent.map(([, args]) => args)]).toEqual(["returned", refunds.toSpliced(17, 1)]);
    expect(outcome.effects.filter(({ state }) => state !== "done")).toEqual([
      { tool: "refund", args: refunds[17], state: "omitted", omittedBy: "ann" },
    ]);
    const plan = await rt.plans.get(planned.plan.id);
    expect(plan).toMatchObject({ state: "applied", decision: { omit: [17], note: "Too much." } });
    expect(plan.writes[17]).toMatchObject({ state: "omitted", omitted: { by: "ann" } });
  });

  it.each([
    ["an edit", less, LESS],
    ["an omission", { omit: [0] }, []],
  ])("keeps %s through a restart", async (_, decision, expected) => {
    const { rt, sent, apply } = await shop({ store: await newStore(), tools: { flaky: flaky() } });
    const run = () => rt.eval(`${ONE} (when (tool/charge {:order "B-2" :cents 1}) (tool/flaky))`, { mission: "m" });
    expect((await apply(await run(), decision)).status).toBe("subject-failure");
    expect([(await run()).value, sent.slice(0, -1)]).toEqual(["ok", expected]);
  });
});

it("omits the writes that refer to an omitted one, and no others", async () => {
  const { rt, sent, apply } = await shop();
  const outcome = await apply(await rt.eval(`[${order("A-1")} ${order("A-2")}]`), { omit: [0] });
  expect([outcome.value, sent]).toEqual([[null, "ch-A-2"], sentFor("A-2")]);
  expect(outcome.effects.filter(({ state }) => state === "omitted")).toHaveLength(3);
});

it("has the reviewer keep or omit each later write that shares an id", async () => {
  const { rt, sent, apply } = await shop();
  const planned = await rt.eval(
    '(tool/charge {:order "A-1" :cents 5}) (tool/ship {:order "A-2"}) (tool/ship {:order "A-1"})',
  );
  await expect(apply(planned, { omit: [0] })).rejects.toMatchObject({ name: "PlanError", undecided: [2] });
  expect((await rt.plans.get(planned.plan.id)).writes[0].omitted).toBeUndefined();
  await apply(planned, { omit: [0], keep: [2] });
  expect(sent.map(([, args]) => args.order)).toEqual(["A-2", "A-1"]);
});

it("shows the next plan the note, and cautions it about what was omitted", async () => {
  let isLater = false;
  const { rt, sent, apply } = await shop({ policies: { all: () => (isLater ? "approve" : undefined) } });
  const first = await rt.eval('(println (tool/charge {:order "A-1" :cents 5})) (tool/ship {:order "A-1"})');
  isLater = true;
  const { plan } = await apply(first, { omit: [0], note: "Card is stolen." });
  expect([plan.writes[0].caution.reason, sent]).toEqual(["was-amended", []]);
  expect(plan.follows).toMatchObject({
    plan: first.plan.id,
    note: "Card is stolen.",
    added: [0],
    removed: [{ tool: "charge" }],
  });
  expect((await rt.plans.get(first.plan.id)).state).toBe("unsent");
});

it("keeps omissions and edits in the plan that replaces a stale one", async () => {
  let cents = 10;
  const { rt, sent, apply } = await shop({ tools: { owed: counted({ effect: "read", run: () => cents }) } });
  const first = await rt.eval(
    `(let [c (tool/owed)] ${ONE} (tool/ship {:order "B-2"}) (tool/charge {:order "C-3" :cents c}))`,
  );
  cents = 20;
  await apply(await apply(first, { ...less, omit: [1] }), { by: "bob" });
  expect(sent).toEqual([...LESS, ["charge", { order: "C-3", cents: 20 }]]);
});

it("edits a write in a chain, and the write that it refers to", async () => {
  const { rt, sent, apply } = await shop();
  const outcome = await apply(await rt.eval(order("A-1")), { edit: { 0: { cents: 800 }, 2: { to: "lee" } } });
  const [charge, ship, mail] = sentFor("A-1");
  expect(sent).toEqual([["charge", { ...charge[1], cents: 800 }], ship, ["mail", { ...mail[1], to: "lee" }]]);
  expect(outcome.effects.map(({ editedBy }) => editedBy)).toEqual(["ann", undefined, "ann"]);
});

const inCents = z.object({ order: z.string(), cents: z.number().transform((euros) => euros * 100) });
it.each([
  [{ edit: { 0: { cents: "lots" } } }, {}, /cents/],
  [{ edit: { 0: { order: "A-2" } } }, { once: { key: ({ order }) => order } }, /business key/],
  [{ edit: { 0: { "idempotency-key": "k" } } }, {}, /cannot change a key/],
  [less, { input: inCents }, /another value of cents/],
  [{ edit: { 1: { cents: 1 } } }, {}, /no write 1/],
  [{ omit: [-1] }, {}, /no write -1/],
  [{ omit: 0 }, {}, /lists of indexes/],
  [{ ...less, omit: [0] }, {}, /it is omitted/],
])("refuses %j, and leaves the plan pending", async (decision, refund, why) => {
  const { rt, sent, apply } = await shop({ rules: { refund } });
  const planned = await rt.eval(ONE);
  await expect(apply(planned, decision)).rejects.toThrow(why);
  expect([(await rt.plans.get(planned.plan.id)).state, sent]).toEqual(["pending", []]);
});

it("sends nothing of a plan whose edit, made with no tools, turns out not to be valid", async () => {
  const store = scratchFolder();
  const { rt, sent, apply } = await shop({ store });
  const planned = await rt.eval(`(tool/ship {:order "B-2"}) ${ONE}`);
  await approveElsewhere(store, planned, { edit: { 1: { cents: "lots" } } });
  const { plan } = await apply(planned);
  expect([plan.caution, plan.writes[1].caution.reason, sent]).toEqual([
    expect.stringContaining("Write 1 cannot be edited"),
    "was-amended",
    [],
  ]);
});

it.each([
  ["approval", { approval: { when: ({ cents }) => cents > 10_000, approvers: 2 } }, { approvers: 2 }],
  ["quota", { quota: { amount: ({ cents }) => cents, max: 10_000 } }, { caution: { reason: "over-quota" } }],
  [
    "quota that was passed already",
    { quota: { amount: ({ cents }) => cents, max: 5 } },
    { caution: { reason: "over-quota" } },
  ],
  ["from", { from: { cents: "owed" } }, { caution: { reason: "unknown-source" } }],
])("puts an edit through the tool's %s again", async (_, refund, held) => {
  const store = scratchFolder();
  const { rt, sent, apply } = await shop({
    store,
    rules: { refund },
    tools: { owed: counted({ effect: "read", run: () => 9000 }) },
  });
  const planned = await rt.eval(`(tool/owed) ${ONE}`, { dryRun: true });
  await approveElsewhere(store, planned, { edit: { 0: { cents: 50_000 } } });
  const again = await apply(planned);
  expect([again.plan.writes, sent]).toMatchObject([[{ args: { cents: 50_000 }, ...held }], []]);
  await apply(again);
  await apply(again, { by: "bob" });
  expect(sent).toEqual([["refund", { order: "A-1", cents: 50_000 }]]);
});

it("holds the edited write, and never the original, when it was declined and is asked for again", async () => {
  let tries = 0;
  const run = () => {
    if (tries++ === 0) throw new Declined("Busy.");
  };
  const { rt, sent, apply } = await shop({ rules: { refund: { run } } });
  await apply(await rt.eval(ONE, { mission: "m" }), less);
  await apply(await rt.eval(ONE, { mission: "m" }));
  expect(sent).toEqual(LESS);
});

it("ends a doubt about an edited write by sending the edited one", async () => {
  const tried = [];
  const run = (args) => {
    if (tried.push(args.cents) === 1) throw new Error("socket hang up");
  };
  const { rt, apply } = await shop({ rules: { refund: { run, idempotent: { forMs: 60_000 } } } });
  expect([(await apply(await rt.eval(ONE), less)).status, tried]).toEqual(["returned", [900, 900]]);
});

it.each([
  ["answers", '(return "told")', "told"],
  ["repeats its program", undefined, "all"],
  ["repeats the edited write", '(tool/refund {:order "A-1" :cents 900}) (return "told")', "told"],
])("tells an agent before it returns, and sends no more when it then %s", async (_, reply, value) => {
  const program = `${ONE} (tool/refund {:order "A-2" :cents 1}) (return "all")`;
  const main = scripted(program, reply ?? program);
  const { rt, sent, apply } = await shop({ models: { main } });
  const outcome = await apply(await rt.runOutcome("clerk", {}), { ...less, omit: [1], note: "Paid last week." });
  expect([outcome.value, sent, main.requests.length]).toEqual([value, LESS, 2]);
  expect(main.requests[1].messages.at(-1).content).toMatch(
    /ann edited .*9000.*900.*ann omitted .*A-2.*Paid last week/s,
  );
});

it("sends the latest edit of a write that was edited, declined and edited again in a session's retry", async () => {
  const pay = counted({
    from: { iban: "customer" },
    run: ({ cents }) => (cents === 900 ? Promise.reject(new Declined("Too much.")) : "paid"),
  });
  const { rt, apply } = await shop({ tools: { pay, customer: counted({ effect: "read" }), note: counted() } });
  const session = rt.session();
  // The note stands, so the second run resumes the first and learns of its edit.
  const run = () => session.eval('(tool/note {:order "A-1"}) (tool/pay {:iban "GB33" :cents 9000})');
  expect((await apply(await run(), less)).status).toBe("subject-failure");
  expect((await apply(await run(), { edit: { 0: { cents: 90 } } })).status).toBe("returned");
  expect(pay.calls.map(({ cents }) => cents)).toEqual([900, 90]);
});
