import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, it, vi } from "vitest";
import { agent } from "../../src/index.ts";
import { StoreError } from "../../src/ledger/stores/store.ts";
import { KEPT_STORES, keptOptions, obedient } from "../support/kept-store.mjs";
import { counted, onEachStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const world = (store) => ({
  store,
  tools: { pay: counted({ run: () => "paid" }) },
  agents: { clerk: agent({ prompt: "Do as you are told.", tools: ["pay"] }) },
  models: { main: obedient },
});

/** Follows what a runtime commits, to know what its store holds. */
function watch({ host: { database } }) {
  const held = new Map();
  const commit = database.commit.bind(database);
  vi.spyOn(database, "commit").mockImplementation(async (transaction) => {
    const now = await commit(transaction);
    if (now === undefined) return now;
    const { put, append, eraseLogs } = transaction.change;
    for (const [key, bytes] of put) held.set(key, bytes ? [Buffer.from(bytes)] : []);
    for (const [log, bytes] of append) held.set(log, [...(held.get(log) ?? []), Buffer.from(bytes)]);
    for (const log of eraseLogs) held.delete(log);
    return now;
  });
  return () => Buffer.concat([...held.values()].flat());
}

const WAYS = {
  session: (rt) => {
    const session = rt.session();
    return (program, options) => session.eval(program, options);
  },
  chat: (rt) => {
    const chat = rt.chat("clerk", {});
    return (program, options) => chat.send(`(return (do ${program}))`, options);
  },
};

const step = (number) => `(def n${number} (count "word-${number}-${"x".repeat(2000)}")) (tool/pay {:n ${number}})`;

for (const [way, open] of Object.entries(WAYS))
  onEachStore(`the history of a ${way}`, (newStore) => {
    async function begin(steps) {
      const store = await newStore();
      const rt = await startRuntime(world(store));
      const [stored, run, missions] = [watch(rt), open(rt), []];
      const go = async (number) => {
        const outcome = await run(step(number));
        expect(outcome.status).toBe("returned");
        missions[number] = outcome.mission;
      };
      for (let number = 0; number < steps; number++) await go(number);
      const words = () =>
        [
          ...new Set(
            stored()
              .toString("latin1")
              .match(/(?<=word-)\d+/g),
          ),
        ]
          .map(Number)
          .sort();
      const prune = (number) => rt.missions.prune({ mission: missions[number] });
      const appliedElsewhere = async (program) => {
        const { plan } = await run(`(tool/pay {:n ${program}})`, { dryRun: true });
        return async () => {
          const other = await startRuntime(world(store));
          return (await other.plans.apply(plan.id, { by: "ann" })).effects.at(-1);
        };
      };
      return { rt, stored, go, words, prune, appliedElsewhere };
    }

    it("takes twice the room for twice the missions", async () => {
      const { stored, go } = await begin(20);
      const half = stored().length;
      for (let number = 20; number < 40; number++) await go(number);
      expect(stored().length / half).toBeLessThan(2.2);
    });

    it("outlives its pruned missions for a plan that needs it, and no longer", async () => {
      const { rt, words, appliedElsewhere } = await begin(3);
      const apply = await appliedElsewhere("(+ n0 n1 n2)");
      expect(await rt.missions.prune({ olderThanMs: 0 })).toMatchObject({ missions: 3 });
      expect(await apply()).toMatchObject({ state: "done", args: { n: 3 * 2007 } });
      expect(words()).toEqual([0, 1, 2]);
      await rt.missions.prune({ olderThanMs: 0 });
      expect(words()).toEqual([]);
    });

    it("loses what only pruned missions built on, and is stored again if it goes on", async () => {
      const { rt, words, prune, go, appliedElsewhere } = await begin(5);
      for (const number of [3, 4, 2]) await prune(number);
      expect(words()).toEqual([0, 1]);
      await go(5);
      const apply = await appliedElsewhere("(+ n0 n3 n5)");
      expect(await apply()).toMatchObject({ state: "done", args: { n: 3 * 2007 } });
      await rt.missions.prune({ olderThanMs: 0 });
      expect(words()).toEqual([]);
      expect(await (await appliedElsewhere("(+ n1 n4)"))()).toMatchObject({ state: "done", args: { n: 2 * 2007 } });
    });
  });

it.each(readdirSync(KEPT_STORES))(
  "applies and prunes the plans of a session and a chat that %s stored",
  async (version) => {
    const store = scratchFolder();
    const kept = readFileSync(new URL(`${version}/conversations.mdb.gz`, KEPT_STORES));
    writeFileSync(join(store, "ledger.mdb"), gunzipSync(kept));
    const sent = [];
    const rt = await startRuntime(
      keptOptions({ store, send: ({ id }) => `${sent.push(id)}`, model: obedient, fee: 30 }),
    );
    for (const { id } of await rt.plans.list())
      expect((await rt.plans.apply(id, { by: "ann" })).status).toBe("returned");
    expect(sent).toEqual(["after sent session-1", "after sent chat-1"]);
    expect(await rt.missions.prune({ olderThanMs: 0 })).toMatchObject({ missions: 4 });
  },
);

it("goes on from a segment that landed late, in place of the one that was last sent", async () => {
  const rt = await startRuntime(world(scratchFolder()));
  const { database } = rt.host;
  const commit = database.commit.bind(database);
  const session = rt.session();
  await session.eval("(def n 1)");
  const unconfirmed = [];
  const spy = vi.spyOn(database, "commit").mockImplementation(async (transaction) => {
    if (!transaction.change.put.some(([key]) => key.endsWith(".1"))) return commit(transaction);
    unconfirmed.push(transaction);
    throw new StoreError("No answer.");
  });
  for (const n of [1, 2]) expect((await session.eval(`(tool/pay {:n ${n}})`)).status).toBe("runtime-failure");
  spy.mockRestore();
  expect([unconfirmed.length, await commit(unconfirmed[0])]).toEqual([2, expect.any(Number)]);
  expect((await session.eval("(tool/pay {:n n})")).value).toBe("paid");
});

it.each([2, 300])(
  "goes on in a chat and a session after their %i writes are pruned, and repeats none",
  async (count) => {
    const [pay, main] = [counted(), vi.fn(({ messages }) => messages.at(-1).content.match(/<<(.*?)>>/)[1])];
    const agents = {
      clerk: agent({ prompt: "Obey.", tools: ["pay"] }),
      child: agent({ prompt: "<<(return 1)>>", tools: ["pay"] }),
    };
    const rt = await startRuntime({ tools: { pay }, agents, models: { main } });
    const [chat, session] = [rt.chat("clerk"), rt.session()];
    for (const run of [(program) => chat.send(`<<(return (do ${program}))>>`), (program) => session.eval(program)]) {
      pay.calls.length = 0;
      await run(`(def n 7) (count (pmap #(tool/pay {:n %}) (range ${count})))`);
      await rt.missions.prune({ olderThanMs: 0 });
      expect((await run("(tool/pay {:n -1}) n")).value).toBe(7);
      expect((await run("(try (tool/pay {:n 0}) (catch Exception e nil)) n")).value).toBe(7);
      expect(pay.calls.length).toBe(count + 1);
    }
    expect((await session.eval("(tool/pay {:n -2}) (agent.core/run-value :child {})")).value).toBe(1);
    expect(main.mock.lastCall[0].messages[0].content).toContain(`${count} × tool/pay, whose arguments and results`);
    expect(main.mock.lastCall[0].messages[0].content).toMatch(/already been made.*tool\/pay \{:n -1\}/s);
  },
);

it.each(["{:n 1}", "{:id (str (random-uuid))}", "{:order data/order :at (rand)}"])(
  "does not repeat a failed program's write of %s once that is pruned",
  async (args) => {
    const pay = counted();
    const rt = await startRuntime({ tools: { pay } });
    const session = rt.session({ data: { order: "A-1" } });
    const program = `(tool/pay ${args}) (fail 1)`;
    await session.eval(program);
    await rt.missions.prune({ olderThanMs: 0 });
    expect((await session.eval(program)).error.message).toMatch(/already done with these arguments|since been erased/);
    expect(pay.calls.length).toBe(1);
  },
);
