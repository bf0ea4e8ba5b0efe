import { existsSync, readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { agent, createRuntime, scriptedModel, tool } from "../../dist/index.js";
import { Rig } from "../support/cluster/harness.mjs";
import { KEPT_KINDS } from "../support/kept-kinds.mjs";
import { financeOptions, KEPT_STORES, keptOptions } from "../support/kept-store.mjs";

// If this fails, a change would break the stores that users already have. Never write a kept store again to mend it.

const keptAs = (...names) =>
  readdirSync(KEPT_STORES)
    .flatMap((version) => names.map((name) => [version, name, new URL(`${version}/${name}.gz`, KEPT_STORES)]))
    .filter(([, , file]) => existsSync(file));

async function restored(kind, file) {
  const rig = new Rig();
  onTestFinished(() => rig.stop());
  const store = await kind.create(rig);
  await kind.restore(store, gunzipSync(readFileSync(file)), rig);
  return store;
}

async function startRuntime(options) {
  const rt = await createRuntime(options);
  onTestFinished(() => rt.close());
  return rt;
}

it.each(keptAs(...Object.keys(KEPT_KINDS)))(
  "version %s's %s goes on where it was left, and repeats no write",
  async (_version, name, file) => {
    const store = await restored(KEPT_KINDS[name], file);
    const [sent, asked] = [[], []];
    const send = (args) => sent.push(args) && `sent ${args.id} today`;
    const model = ({ messages }) => asked.push(messages[0].content) && "(return (tool/pay {:id data/id :cents 1}))";
    const rt = await startRuntime(keptOptions({ store, send, model, fee: 99 }));
    const again = (id, options) => rt.runOutcome("clerk", { id }, { mission: id, ...options });

    expect((await rt.missions.list()).map(({ mission, state }) => `${mission} ${state}`)).toEqual([
      "returned returned",
      "planned planned",
      "doubted in-doubt",
      "keyed returned",
      "voted returned",
      "failed subject-failure",
      "queued queued",
    ]);
    expect((await rt.ledger.list()).map(({ args, state }) => `${args.id} ${state}`)).toEqual([
      "returned done",
      "doubted-before done",
      "doubted in-doubt",
      "keyed done",
      "voted done",
      "failed done",
    ]);
    expect(await rt.missions.list({ tenant: "acme" })).toMatchObject([{ mission: "returned" }]);
    expect(await rt.missions.list({ mission: "keyed" })).toMatchObject([{ mission: "keyed" }]);
    expect((await rt.votes.list("voted"))[0]).toMatchObject({ quorum: 2, winner: 0 });
    const events = rt.events();
    expect((await events.next()).value).toMatchObject({ cursor: "1", mission: "returned", tenant: "acme" });
    await events.return();

    const returned = await again("returned", { tenant: "acme", context: { region: "eu" } });
    expect(returned.value).toEqual({ receipt: "sent returned", big: 9007199254740993n });
    expect((await again("voted", { candidates: 3 })).value).toBe("sent voted");
    expect((await rt.eval('(tool/refund {:id "keyed"})')).error.reason).toBe("already-done");
    expect((await again("doubted")).status).toBe("in-doubt");
    expect([sent, asked]).toEqual([[], []]);
    expect([(await again("failed")).value, sent, asked.length]).toEqual(["sent failed", [], 1]);

    const [plan] = await rt.plans.list({ state: "pending" });
    expect((await rt.plans.apply(plan.id, { by: "ops" })).value).toBe("sent planned today");
    const [doubt] = await rt.ledger.list({ state: "in-doubt" });
    await rt.ledger.resolve(doubt.id, { done: "found" });
    expect((await again("doubted")).value).toEqual(["sent doubted-before", "found", "sent doubted-after today"]);
    await rt.worker();
    expect((await rt.wait("queued")).value).toBe("sent queued today");

    // The plan's amount is by the prelude in the store, which took 30 off.
    expect(sent).toEqual([
      { id: "planned", cents: 70 },
      { id: "doubted-after", cents: 1 },
      { id: "queued", cents: 1 },
    ]);
    expect(asked).toHaveLength(1);
  },
);

it.each(keptAs("finance.mdb"))(
  "version %s's waits, edits, quotas, undos, chats and tombstones hold",
  async (_version, _name, file) => {
    const [store, sent] = [await restored(KEPT_KINDS["ledger.mdb"], file), []];
    const rt = await startRuntime(financeOptions({ store, send: (what) => sent.push(what) }));
    const charge = (order, amount, options) => rt.runOutcome("charger", { order, amount }, options);

    expect((await charge("old", 1, { mission: "old" })).error.reason).toBe("mission-pruned");
    expect((await charge("old", 1)).error.reason).toBe("already-done");
    expect((await charge("undone", 50, { mission: "undone" })).status).toBe("cancelled");
    await rt.batch("charger", [{ order: "row", amount: 2 }], { name: "rows", idColumn: "order" });
    expect((await rt.chat("talker", {}, { id: "chat" }).send("(return (inc kept))")).value).toBe(42);
    expect(await rt.missions.list({ search: "c-7" })).toMatchObject([{ mission: "waiting", state: "waiting" }]);
    expect((await rt.signal("waiting", "b", "Again.", { id: "event-1" })).status).toBe("duplicate");
    expect((await charge("large", 1000)).error.message).toContain("to 1013");

    const [plan] = await rt.plans.list({ state: "pending" });
    expect([(await rt.plans.apply(plan.id, { by: "first" })).status, sent]).toEqual(["planned", []]);
    expect((await rt.plans.apply(plan.id, { by: "second" })).status).toBe("returned");
    await rt.signal("waiting", "a");
    expect((await rt.wait("waiting")).error.message).toContain("The bank refused.");
    expect(sent).toEqual(["charge edited 200.5", "void waiting"]);
  },
);

it.each(keptAs("ledger.mdb", "redis.json"))(
  "version %s's %s goes on under tools that gained arguments",
  async (_version, name, file) => {
    const store = await restored(KEPT_KINDS[name], file);
    const sent = [];
    const send = ({ id, currency }) => sent.push(`${id} ${currency}`) && "sent";
    const options = keptOptions({ store, send, model: scriptedModel(), fee: 30 });
    const input = z.object({ id: z.string(), currency: z.string().default("usd"), cents: z.int() });
    options.tools.pay = tool({ input, output: z.string(), run: send });
    const { program, tools, preludes } = options.agents.payer;
    options.agents.payer = agent({ signature: "(id :string, note :string?) -> :any", program, tools, preludes });
    const rt = await startRuntime(options);
    await rt.worker();
    const [[plan], [doubt]] = [await rt.plans.list({ state: "pending" }), await rt.ledger.list({ state: "in-doubt" })];
    await rt.plans.approve(plan.id, { by: "ops" });
    await rt.ledger.resolve(doubt.id, { done: "found" });
    for (const mission of ["queued", "planned"]) expect((await rt.wait(mission)).status).toBe("returned");
    expect((await rt.runOutcome("clerk", { id: "doubted" }, { mission: "doubted" })).status).toBe("returned");
    expect(sent.toSorted()).toEqual(["doubted-after usd", "planned usd", "queued usd"]);
  },
);
