import { describe, expect, it } from "vitest";
import { agent, Declined } from "../../src/index.ts";
import { termOf } from "../../src/ledger/terms.ts";
import { counted, onEveryStore, scripted, startRuntime } from "../support/runtime.ts";

const SUBJECT = "ada@example.com";
const labels = { customer: SUBJECT };
const by = "privacy";

/** Everything that the store holds, found by noting each name that is ever committed to it. */
function watch({ host: { database } }) {
  const [records, logs, indexes] = [new Set(), new Set(), new Set()];
  const { connection } = database;
  const commit = connection.commit.bind(connection);
  connection.commit = (change) => {
    for (const [key] of change.put) records.add(key);
    for (const [log] of change.append) logs.add(log);
    for (const [index] of change.index) indexes.add(index);
    return commit(change);
  };
  const text = (bytes) => Buffer.from(bytes ?? []).toString();
  return () =>
    connection.query(async (store) => {
      const stored = (await store.read([...records])).records;
      const all = [...records].flatMap((key, at) => (stored[at] ? `${key} ${text(stored[at].bytes)}` : []));
      for (const log of logs) for (const item of await store.log(log, 0, 1000)) all.push(`${log} ${text(item)}`);
      for (const index of indexes)
        for (const member of await store.scan(index, { limit: 1000 })) all.push(`${index} ${member}`);
      const marks = [SUBJECT, termOf(SUBJECT), termOf(`refund-${SUBJECT}`)];
      return all.filter((item) => marks.some((mark) => item.includes(mark)));
    });
}

function shop(more = {}) {
  const undo = ({ email }) => Promise.reject(new Declined(`${email} has spent it`));
  const tools = {
    refund: counted({
      once: { key: ({ email }) => `refund-${email}` },
      quota: { key: ({ email }) => email, max: 5 },
      undo,
      run: ({ email }) => `sent to ${email}`,
    }),
    close: counted({ approval: true, summary: ({ email }) => ({ text: `Close ${email}` }) }),
    mail: counted({ run: ({ email }) => Promise.reject(new Error(`lost ${email}`)) }),
  };
  const agents = { clerk: agent({ signature: "(email :string) -> :any", prompt: "Help {{email}}", tools: ["close"] }) };
  const models = { main: scripted(`(return (tool/close {:email "${SUBJECT}"}))`) };
  return { tools, agents, models, ...more };
}

const call = (tool, email = SUBJECT) => `(tool/${tool} {:email "${email}"})`;

onEveryStore("an erasure", (newStore) => {
  it("leaves the subject's text in no record, log or index, and its keys still hold", async () => {
    const options = shop({ store: await newStore() });
    const rt = await startRuntime(options);
    const traces = watch(rt);
    await rt.eval(call("refund"), { mission: "refunded", labels, context: { user: SUBJECT } });
    await rt.missions.undo("refunded", { by: "ana" });
    const { plan } = await rt.runOutcome("clerk", { email: SUBJECT }, { labels, candidates: 3 });
    await rt.plans.apply(plan.id, { by: "ana", note: `for ${SUBJECT}` });
    const waiting = await rt.eval(call("close"), { labels, tenant: "acme" });
    await rt.submit("clerk", { email: SUBJECT }, { labels });
    const session = rt.session({ labels });
    for (const program of [`(def who "${SUBJECT}")`, call("close"), call("close", "x")]) await session.eval(program);
    await rt.chat("clerk", { email: SUBJECT }, { id: "help", labels }).send(`I am ${SUBJECT}`);
    await rt.eval(call("refund", "bob@example.com"), { mission: "other", labels: { customer: "bob" } });
    expect((await traces()).length).toBeGreaterThan(15);

    expect(await rt.missions.erase({ labels, by })).toMatchObject({ missions: 7, remaining: [] });
    expect(await traces()).toEqual([]);
    expect((await rt.plans.get(waiting.plan.id)).state).toBe("rejected");
    expect(await rt.missions.get("refunded")).toMatchObject({ erasure: { by } });
    expect((await rt.missions.get("other")).outcome.value).toBe("sent to bob@example.com");
    expect((await rt.eval(call("refund"))).error.reason).toBe("already-done");
    expect(options.tools.refund.calls).toHaveLength(2);
  });
});

describe("an erasure", () => {
  it("says that a doubt remains, and finishes once that is resolved", async () => {
    const rt = await startRuntime(shop());
    const traces = watch(rt);
    const { rows } = await rt.eval(call("mail"), { mission: "m", labels });
    const remaining = [{ mission: "m", reason: "in-doubt" }];
    expect(await rt.missions.erase({ labels, by })).toMatchObject({ missions: 0, remaining });
    await rt.ledger.resolve(rows[0].id, { done: SUBJECT });
    expect(await rt.missions.erase({ labels, by })).toMatchObject({ missions: 1, remaining: [] });
    expect(await traces()).toEqual([]);
  });

  it("stops a mission that is running, and erases what was pruned before", async () => {
    let finish;
    const slow = counted({ run: () => new Promise((resolve) => (finish = resolve)) });
    const rt = await startRuntime(shop({ tools: { ...shop().tools, slow } }));
    const traces = watch(rt);
    await rt.eval(call("refund"), { labels });
    await rt.missions.prune({ olderThanMs: 0 });
    const running = rt.eval(`(do ${call("slow")} ${call("slow", "next")})`, { mission: "m", labels });
    await expect.poll(() => slow.calls).toHaveLength(1);
    const erasing = rt.missions.erase({ labels, by });
    await expect.poll(async () => (await rt.missions.get("m")).cancellation).toBeDefined();
    finish(SUBJECT);
    expect([(await running).status, (await erasing).missions, await traces()]).toEqual(["cancelled", 2, []]);
  });

  it("says when a later mission of a session still holds the data", async () => {
    const rt = await startRuntime(shop());
    const session = rt.session();
    await session.eval(`(def who "${SUBJECT}")`);
    await session.eval(call("refund"), { labels });
    await session.eval(call("refund", "bob"));
    expect((await rt.missions.erase({ labels, by })).remaining).toMatchObject([{ reason: "shared" }]);
  });

  it("keeps to its tenant, and refuses to guess what is meant", async () => {
    const rt = await startRuntime(shop());
    for (const tenant of ["acme", "zeta"]) await rt.eval(call("refund"), { labels, tenant });
    await expect(rt.missions.erase({ labels: {}, by })).rejects.toThrow("erase needs labels");
    await expect(rt.missions.erase({ labels: { customer: undefined }, by })).rejects.toThrow("The label customer");
    await expect(rt.missions.erase({ labels })).rejects.toThrow("`by`");
    await rt.missions.erase({ labels, tenant: "acme", by });
    expect(await rt.missions.list({ labels })).toMatchObject([{ tenant: "zeta" }]);
  });
});
