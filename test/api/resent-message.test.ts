import { expect, it } from "vitest";
import { agent, ModelFailure, tool } from "../../src/index.ts";
import { counted, onEachStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const PAY = "(def paid (tool/pay {:cents CENTS})) (return paid)";

/** Replicas on one store. Their model runs the program that a message is, and never names the same amount twice. */
function service(store = scratchFolder(), pay = counted()) {
  const asked = [];
  const failures = [];
  const main = ({ messages }) => {
    asked.push(messages.map(({ content }) => content).join("\n"));
    if (failures.length > 0) throw failures.pop();
    const program = messages.at(-1).content.match(/The user says: (.*)/)?.[1] ?? "(fail 1)";
    return program.replace("CENTS", String(asked.length));
  };
  const replica = async ({ look = () => 1 } = {}) => {
    const tools = { pay, look: tool({ effect: "read", run: look }) };
    const clerk = agent({ prompt: "Obey.", tools: ["pay", "look"] });
    const rt = await startRuntime({ store, tools, agents: { clerk }, models: { main } });
    const open = (options = {}) => rt.chat("clerk", {}, { id: "c-1", labels: { customer: "7" }, ...options });
    return { rt, open, say: (message, id?, options?) => open(options).send(message, { id }) };
  };
  return { replica, pay, asked, failures };
}

const STALLS = "(def paid (tool/pay {:cents CENTS})) (tool/look) (return paid)";

/** Closes a replica after a message's payment, and before its answer. */
async function cutShort({ replica, pay }) {
  const old = await replica({ look: () => (pay.calls.length > 0 ? new Promise(() => {}) : 1) });
  await old.say("(def kept 7) (return 0)");
  const sent = old.say(STALLS, "m-1");
  await expect.poll(() => pay.calls.length, { timeout: 10_000 }).toBe(1);
  await old.rt.close();
  expect((await sent).error.reason).toBe("shutdown");
}

onEachStore("a message with an id", (newStore) => {
  it("is answered once, however often and wherever it is sent", async () => {
    const { replica, pay, asked } = service(await newStore());
    const [a, b] = [await replica(), await replica()];
    const outcomes = await Promise.all([a, b, a].map(({ say }) => say(PAY, "m-1")));
    await a.say("(return 0)");
    outcomes.push(await b.say(PAY, "m-1"));
    for (const outcome of outcomes)
      expect(outcome).toMatchObject({ mission: outcomes[0].mission, value: { receipt: "r1" } });
    expect([pay.calls.length, asked.length]).toEqual([1, 2]);
  });

  it("is resumed after a shutdown, and joins the chat", async () => {
    const setup = service(await newStore());
    await cutShort(setup);
    const { say } = await setup.replica();
    expect((await say(STALLS, "m-1")).value).toEqual({ receipt: "r1" });
    expect((await say("(return [kept (:receipt paid)])")).value).toEqual([7, "r1"]);
    expect([setup.pay.calls.length, setup.asked.length]).toEqual([1, 3]);
  });
});

it("makes one plan, and gives the answer once that is applied", async () => {
  const { replica, pay } = service(undefined, counted({ approval: true }));
  const { rt, say } = await replica();
  const { plan } = await say(PAY, "m-1");
  await say("(return 0)");
  expect([(await say(PAY, "m-1")).plan.id, (await rt.plans.list()).length]).toEqual([plan.id, 1]);
  await rt.plans.apply(plan.id, { by: "ann" });
  expect([(await say(PAY, "m-1")).value, pay.calls.length]).toEqual([{ receipt: "r1" }, 1]);
});

it("stays rejected", async () => {
  const { replica, pay } = service(undefined, counted({ approval: true }));
  const { rt, say } = await replica();
  await rt.plans.reject((await say(PAY, "m-1")).plan.id, { by: "ann" });
  expect([(await say(PAY, "m-1")).status, pay.calls]).toEqual(["cancelled", []]);
});

it("is tried again after a failure, but not once the chat has gone on", async () => {
  const { replica, pay, failures } = service();
  const chat = (await replica()).open({ id: undefined });
  failures.push(new ModelFailure("overloaded"));
  expect((await chat.send(PAY, { id: "m-1" })).status).toBe("provider-failure");
  await chat.send(PAY, { id: "m-1" });
  expect((await chat.send("(return (:receipt paid))")).value).toBe("r1");
  failures.push(new ModelFailure("overloaded"));
  await chat.send(PAY, { id: "m-2" });
  await chat.send("(return 0)");
  expect([(await chat.send(PAY, { id: "m-2" })).status, pay.calls.length]).toEqual(["provider-failure", 1]);
});

it("is not resumed once the chat has gone on", async () => {
  const setup = service();
  await cutShort(setup);
  const { say } = await setup.replica();
  await say("(return 0)");
  expect([(await say(STALLS, "m-1")).error.reason, setup.pay.calls.length]).toEqual(["superseded", 1]);
});

it("belongs to one text, one context, one chat and one tenant", async () => {
  const { replica, pay } = service();
  const { say } = await replica();
  await say(PAY, "m-1");
  expect((await say("(return 0)", "m-1")).error.reason).toBe("mission-conflict");
  expect((await say(PAY, "m-1", { context: { user: "bo" } })).error.reason).toBe("mission-conflict");
  for (const other of [{ id: "c-2" }, { tenant: "t" }]) await say(PAY, "m-1", other);
  expect(pay.calls.length).toBe(3);
  await expect(say(PAY, "")).rejects.toThrow("id must be a string");
});

it("is not run again after it is erased", async () => {
  const { replica, pay } = service();
  const { rt, say } = await replica();
  await say(PAY, "m-1");
  await rt.missions.erase({ labels: { customer: "7" }, by: "privacy" });
  expect([(await say(PAY, "m-1")).error.reason, pay.calls.length]).toEqual(["mission-pruned", 1]);
});
