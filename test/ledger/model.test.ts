import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { Declined } from "../../src/index.ts";
import { counted, onEachStore, startRuntime } from "../support/runtime.ts";
import { until } from "./waiting.ts";

// The model is the ledger's rules for one business key, written apart from the code. Each command is applied to both,
// and then the state of the row and the number of calls at the tool must agree.

const FREE = [undefined, "declined", "not-done", "released"];
const FATES = { return: "done", decline: "declined", throw: "in-doubt", hang: "in-doubt" };

const command = (name, check, run) => ({
  check,
  toString: () => name,
  async run(model, real) {
    await run(model, real);
    const row = await real.row();
    expect([row?.state, row?.contradicted, real.calls()]).toEqual([model.state, model.contradicted, model.calls]);
  },
});

const write = (cents, behaviour) =>
  command(
    `write ${cents}, which would ${behaviour}`,
    () => true,
    async (model, real) => {
      const outcome = await real.write(cents, behaviour);
      const got = outcome.error?.reason ?? outcome.status;
      if (model.state === "in-doubt") expect(got).toBe("in-doubt");
      else if (model.state === "done") expect(got).toBe(cents === model.cents ? "already-done" : "key-conflict");
      else {
        expect(got).toBe({ return: "returned", decline: "declined" }[behaviour] ?? "in-doubt");
        Object.assign(model, { state: FATES[behaviour], cents, calls: model.calls + 1 });
        if (behaviour === "hang") model.out = { cents, call: model.calls, ruling: undefined };
      }
    },
  );

const rule = (state) =>
  command(
    `rule ${state}`,
    () => true,
    async (model, real) => {
      const ruling = real.act((ledger, id) => ledger.resolve(id, state === "done" ? { done: 1 } : { notDone: true }));
      if (model.state !== "in-doubt" && !model.contradicted) return expect(ruling).rejects.toThrow();
      await ruling;
      Object.assign(model, { state, contradicted: undefined });
      if (model.out) model.out.ruling ??= state;
    },
  );

const release = command(
  "release",
  () => true,
  async (model, real) => {
    const released = real.act((ledger, id) => ledger.release(id));
    if (model.state !== "done") return expect(released).rejects.toThrow();
    await released;
    model.state = "released";
  },
);

const answerLate = (happened) =>
  command(
    `the hung call ${happened ? "returns" : "declines"}`,
    (model) => model.out !== undefined,
    async (model, real) => {
      const { ruling, cents, call } = model.out;
      model.out = undefined;
      if (!ruling) model.state = happened ? "done" : "declined";
      else if (happened && ruling === "not-done") {
        model.contradicted = true;
        if (FREE.includes(model.state) && model.cents === cents) model.state = "done";
      } else if (!happened && model.state === "done" && call === model.calls) model.contradicted = true;
      await real.answerLate(
        happened,
        ({ state, contradicted }) => state === model.state && contradicted === model.contradicted,
      );
    },
  );

const commands = fc.commands(
  [
    fc.tuple(fc.constantFrom(1, 2), fc.constantFrom(...Object.keys(FATES))).map((args) => write(...args)),
    fc.constant(write(1, "hang")),
    fc.constantFrom(rule("done"), rule("not-done"), rule("not-done")),
    fc.constant(release),
    fc.boolean().map(answerLate),
  ],
  { maxCommands: 16, size: "max" },
);

onEachStore("the ledger's state machine", (newStore) => {
  it("agrees with its model", async () => {
    const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    let [behaviour, hung, tenants] = [undefined, undefined, 0];
    const behaviours = {
      return: () => 1,
      decline: () => Promise.reject(new Declined("No.")),
      throw: () => Promise.reject(new Error("Lost.")),
      hang: () => new Promise((resolve, reject) => (hung = { resolve, reject })),
    };
    const pay = counted({ once: { key: () => "A" }, timeoutMs: 2, run: () => behaviours[behaviour]() });
    const rt = await startRuntime({ tools: { pay }, store: await newStore() });
    const setup = () => {
      const [tenant, before] = [`t${tenants++}`, pay.calls.length];
      const row = async () => (await rt.ledger.list({ tenant }))[0];
      const real = {
        row,
        calls: () => pay.calls.length - before,
        act: async (use) => use(rt.ledger, (await row())?.id ?? "none"),
        write(cents, next) {
          behaviour = next;
          return rt.eval(`(tool/pay {:cents ${cents}})`, { tenant });
        },
        async answerLate(happened, isReached) {
          const { database } = rt.host;
          const save = vi.spyOn(database, "save");
          if (happened) hung.resolve(1);
          else hung.reject(new Declined("No."));
          await until(() => save.mock.settledResults.some(({ type }) => type === "fulfilled"));
          save.mockRestore();
          await until(async () => isReached(await row()));
        },
      };
      return { model: { calls: 0 }, real };
    };
    const numRuns = Number(process.env.MODEL_RUNS ?? 30);
    await fc.assert(
      fc.asyncProperty(commands, (steps) => fc.asyncModelRun(setup, steps)),
      { seed: 4, numRuns },
    );
    expect(warned.mock.calls.length).toBeGreaterThan(0);
    warned.mockRestore();
  });
});
