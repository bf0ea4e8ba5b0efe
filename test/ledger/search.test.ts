import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { createClient } from "../../src/index.ts";
import { termIndex, termOf } from "../../src/ledger/terms.ts";
import { rows } from "../../src/ledger/writes/rows.ts";
import { KEPT_STORES } from "../support/kept-store.mjs";
import { counted, onEveryStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const tools = () => ({
  refund: counted({ once: { key: ({ order }) => `refund-${order}` }, secret: ["pin"] }),
  mail: counted(),
  card: counted({ effect: "read", secret: ["token"], run: () => ({ token: "tok-99887" }) }),
});
const names = (found) => found.map(({ mission }) => mission);

async function shop(store) {
  const rt = await startRuntime({ store, tools: tools() });
  await rt.eval('(tool/refund {:order "A-81" :cents 500 :note "late"})', {
    mission: "one",
    labels: { customer: "c-7" },
  });
  await new Promise((resolve) => setTimeout(resolve, 5));
  const between = new Date();
  await rt.eval('(tool/mail {:to "Zoë@example.com" :items [{:order "A-81"} {:order_id 4711}]})', { mission: "two" });
  await rt.eval('(tool/refund {:order "A-82"})', { mission: "three", tenant: "acme", labels: { agent: "c-7" } });
  return { rt, between };
}

onEveryStore("a search", (newStore) => {
  it("finds the mission that refunded an order, by its key, its ids, its tool, its labels and its time", async () => {
    const store = await newStore();
    const { between } = await shop(store);
    const client = await createClient({ store });
    onTestFinished(() => client.close());
    for (const [filter, expected] of [
      [{ search: "refund-A-81" }, ["one"]],
      [{ search: " a-81" }, ["one", "two"]],
      [{ search: "A-81", newestFirst: true, limit: 1 }, ["two"]],
      [{ search: "A-81", after: "one" }, ["two"]],
      [{ search: "zoe\u0308@example.com" }, ["two"]],
      [{ search: "4711" }, ["two"]],
      [{ search: "c-7" }, ["one", "three"]],
      [{ search: "c-7", tenant: "acme" }, ["three"]],
      [{ search: "500" }, []],
      [{ labels: { customer: "c-7" } }, ["one"]],
      [{ since: between }, ["two", "three"]],
    ])
      expect([filter, names(await client.missions.list(filter))]).toEqual([filter, expected]);
    for (const [filter, expected] of [
      [{ tool: "refund" }, ["one", "three"]],
      [{ key: "refund-A-81" }, ["one"]],
      [{ key: "A-81" }, []],
      [{ search: "A-81", tool: "mail" }, ["two"]],
      [{ tool: "refund", since: between.toISOString() }, ["three"]],
      [{ until: between }, ["one"]],
      [{ since: between, newestFirst: true }, ["three", "two"]],
      [{ until: between, newestFirst: true }, ["one"]],
    ])
      expect([filter, names(await client.ledger.list(filter))]).toEqual([filter, expected]);
  });
});

describe("a search", () => {
  it("has no secret in its indexes: not as a field, a copy, a key or a label", async () => {
    const rt = await startRuntime({ tools: tools() });
    await rt.eval('(tool/refund {:order "A-1" :pin "pin-4321" :ref "pin-4321" :account (:token (tool/card {}))})');
    await rt.eval('(tool/refund {:order "pin-8765" :pin "pin-8765"})');
    const indexed = (text) => rt.host.database.count(rows, termIndex(termOf(text)));
    const texts = ["A-1", "pin-4321", "tok-99887", "pin-8765", "refund-pin-8765", "[redacted]"];
    expect(await Promise.all(texts.map(indexed))).toEqual([1, 0, 0, 0, 0, 0]);
    expect((await rt.eval("1", { mission: "m", labels: { pin: "1234" } })).error.message).toContain("secret field");

    expect(await rt.ledger.reindex({ secret: ["order"] })).toBe(1);
    expect(await indexed("A-1")).toBe(0);
  });

  it("finds a pruned write by its key alone", async () => {
    const { rt } = await shop();
    await rt.missions.prune({ olderThanMs: 0 });
    expect(names(await rt.ledger.list({ key: "refund-A-81" }))).toEqual(["one"]);
    expect(await rt.host.database.count(rows, termIndex(termOf("A-81")))).toBe(0);
  });

  it.each(["0.1.0", "0.2.0"])("finds what version %s wrote, and what it writes during an upgrade", async (version) => {
    const store = scratchFolder();
    writeFileSync(
      join(store, "ledger.mdb"),
      gunzipSync(readFileSync(new URL(`${version}/ledger.mdb.gz`, KEPT_STORES))),
    );
    const rt = await startRuntime({ store, tools: tools() });
    expect(names(await rt.missions.list({ search: "doubted-before" }))).toEqual(["doubted"]);
    expect(names(await rt.ledger.list({ tool: "refund", key: "keyed" }))).toEqual(["keyed"]);
    expect(await rt.ledger.list({ tool: "pay" })).toHaveLength(5);

    await rt.eval('(tool/mail {:order "B-1"})', { mission: "late" });
    const [{ id }] = await rt.ledger.list({ mission: "late" });
    await rt.host.database.update(rows, id, ({ value }) => ({ ...value, terms: undefined }));
    expect(names(await rt.missions.list({ search: "B-1" }))).toEqual(["late"]);
  });

  it("refuses what it would misread", async () => {
    const rt = await startRuntime();
    await expect(rt.ledger.list({ since: "01/02/2027" })).rejects.toThrow("since must be a time");
    await expect(rt.ledger.list({ until: "2027-02-30" })).rejects.toThrow("until must be a time");
    await expect(rt.ledger.list({ key: 7 })).rejects.toThrow("key must be a string");
    await expect(rt.missions.list({ labels: { customer: undefined } })).rejects.toThrow("The label customer");
    await expect(rt.eval("1", { labels: ["c-7"] })).rejects.toThrow("labels must be an object");
  });
});
