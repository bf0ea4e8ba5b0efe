import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { agent, createRuntime, scriptedModel, tool } from "../../dist/index.js";
import { KEPT_STORES, keptOptions } from "../support/kept-store.mjs";
import { onEachStore } from "../support/runtime.ts";

// If this fails, a change would break the stores that users already have. Never write a kept store again to mend it.

async function restore(version, store) {
  const kept = (name) => gunzipSync(readFileSync(new URL(`${version}/${name}.gz`, KEPT_STORES)));
  if (!store.startsWith("redis:")) return writeFileSync(join(store, "ledger.mdb"), kept("ledger.mdb"));
  const redis = new Redis(store);
  await Promise.all(
    JSON.parse(kept("redis.json")).map(([key, dump]) => redis.restore(key, 0, Buffer.from(dump, "base64"))),
  );
  redis.disconnect();
}

onEachStore("a store that was kept", (newStore) => {
  it.each(readdirSync(KEPT_STORES))("from version %s goes on under tools that gained arguments", async (version) => {
    const store = await newStore();
    await restore(version, store);
    const sent = [];
    const send = ({ id, currency }) => sent.push(`${id} ${currency}`) && "sent";
    const options = keptOptions({ store, send, model: scriptedModel(), fee: 30 });
    const input = z.object({ id: z.string(), currency: z.string().default("usd"), cents: z.int() });
    options.tools.pay = tool({ input, output: z.string(), run: send });
    const { program, tools, preludes } = options.agents.payer;
    options.agents.payer = agent({ signature: "(id :string, note :string?) -> :any", program, tools, preludes });
    const rt = await createRuntime(options);
    onTestFinished(() => rt.close());
    await rt.worker();
    const [[plan], [doubt]] = [await rt.plans.list({ state: "pending" }), await rt.ledger.list({ state: "in-doubt" })];
    await rt.plans.approve(plan.id, { by: "ops" });
    await rt.ledger.resolve(doubt.id, { done: "found" });
    for (const mission of ["queued", "planned"]) expect((await rt.wait(mission)).status).toBe("returned");
    expect((await rt.runOutcome("clerk", { id: "doubted" }, { mission: "doubted" })).status).toBe("returned");
    expect(sent.toSorted()).toEqual(["doubted-after usd", "planned usd", "queued usd"]);
  });

  it.each(readdirSync(KEPT_STORES))(
    "from version %s goes on where it was left, and repeats no write",
    async (version) => {
      const store = await newStore();
      await restore(version, store);
      const [sent, asked] = [[], []];
      const send = (args) => sent.push(args) && `sent ${args.id} today`;
      const model = ({ messages }) => asked.push(messages[0].content) && "(return (tool/pay {:id data/id :cents 1}))";
      const rt = await createRuntime(keptOptions({ store, send, model, fee: 99 }));
      onTestFinished(() => rt.close());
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
});
