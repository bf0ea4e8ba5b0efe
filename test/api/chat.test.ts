import { expect, it, vi } from "vitest";
import { agent, ModelFailure } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const helper = agent({ signature: "(xs [:int]) -> :any", prompt: "Help with the numbers.", tools: ["pay"] });
const contents = ({ messages }) => messages.map(({ content }) => content);

it("keeps the transcript and definitions across messages, but not those of a message that failed", async () => {
  const down = () => Promise.reject(new ModelFailure("overloaded"));
  const main = scripted(
    "(def total (reduce + data/xs))",
    "(return total)",
    "(def total 0)",
    down,
    "(return (* 2 total))",
  );
  const chat = (await startRuntime({ tools: { pay: counted() }, models: { main } })).chat(helper, { xs: [1, 2] });
  const outcomes = await Promise.all(["Sum them.", "Forget it.", "Double it."].map((message) => chat.send(message)));
  expect(outcomes.map(({ value, status }) => value ?? status)).toEqual([3, "provider-failure", 6]);
  const said = contents(main.requests.at(-1));
  expect([said.length, said[0], said[4]]).toEqual([
    5,
    expect.stringMatching(/^Help with the numbers.*Sum them\.$/s),
    "You returned: 3\n\nThe user says: Double it.",
  ]);
});

it("goes on from a message whose plan was applied, and rebuilds its memory without calling a tool again", async () => {
  const pay = counted({ approval: true });
  const main = scripted("(def paid (tool/pay {:cents 5})) (return paid)", "(return (:receipt paid))");
  const rt = await startRuntime({ tools: { pay }, models: { main } });
  const chat = rt.chat(helper, { xs: [] });
  await rt.plans.apply((await chat.send("Pay.")).plan.id, { by: "test" });
  expect([(await chat.send("Which receipt?")).value, pay.calls.length]).toEqual(["r1", 1]);
  expect(contents(main.requests[1]).at(-1)).toMatch(/already been made/);
});

it("chats in text mode", async () => {
  const main = ({ messages }) => messages.map(({ content }) => content.at(-1)).join("");
  const chat = (await startRuntime({ models: { main } })).chat(agent({ mode: "text", prompt: "Be brief." }));
  expect([(await chat.send("a")).value, (await chat.send("b")).value]).toEqual(["a", "aab"]);
  await expect(chat.send("")).rejects.toThrow(/some text/);
});

it("trims a long transcript, keeping the task, the current message and the list of writes", async () => {
  const long = (n) => `(def v${n} ${n}) ; ${"x".repeat(6000)}`;
  const model = scripted("(tool/pay {:cents 5})", "(return 0)", ...[1, 2, 3, 4].map(long), "(return [v1 v4])");
  const rt = await startRuntime({ tools: { pay: counted() }, models: { main: { model, maxInputTokens: 4000 } } });
  const chat = rt.chat(helper, { xs: [] });
  await chat.send("Pay.");
  expect((await chat.send("Now count.")).value).toEqual([1, 4]);
  const last = model.requests.at(-1);
  const said = contents(last).join("\n");
  expect(last.system.length + said.length).toBeLessThan(16_000);
  expect(last.messages[0].content).toMatch(/^Help with the numbers.*left out.*tool\/pay \{:cents 5\}/s);
  expect(["Now count.", "(def v4", "(def v1"].map((text) => said.includes(text))).toEqual([true, true, false]);
  expect(last.messages.map(({ role }) => role[0]).join("")).toMatch(/^u(au)+$/);
});

it("reports progress without secrets, to a listener that can harm nothing", async () => {
  const pay = counted({ secret: ["pin"] });
  const main = scripted("(tool/pay {:pin 1234 :to {:id 1}}) (inc nil)", "(return 1)");
  const rt = await startRuntime({ tools: { pay }, models: { main } });
  const seen = [];
  const onProgress = (event) => {
    seen.push(structuredClone(event));
    if (event.usage) event.usage.turns = 99;
    if (event.type === "call") return Promise.reject(new Error("late"));
    throw new Error("at once");
  };
  expect(await rt.runOutcome(helper, { xs: [] }, { onProgress })).toMatchObject({ value: 1, usage: { turns: 2 } });
  expect(seen.map(({ type }) => type)).toEqual(["agent", "turn", "call", "turn-ended", "turn"]);
  expect(seen[2]).toMatchObject({ name: "pay", how: "sent", args: { pin: "[redacted]" } });
  seen.length = 0;
  await rt.eval("(tool/pay {})", { onProgress });
  expect(seen.map(({ type }) => type)).toEqual(["turn", "call"]);
});

it("keeps its scope from one message to the next, and rebuilds it after a vote or a failure", async () => {
  const programs = {
    start: "(def n (atom 0)) (return 0)",
    add: "(return (swap! n inc))",
    slip: "(swap! n + 100) (fail 1)",
  };
  const model = ({ messages }) => programs[messages.at(-1).content.split(" ").at(-1)];
  const rt = await startRuntime({ tools: { pay: counted() }, models: { main: model } });
  const chat = rt.chat(helper, { xs: [] });
  const opened = vi.spyOn(rt.host.sandboxes, "open");
  const say = async (message, options) => (await chat.send(message, options)).value;
  expect([await say("start"), await say("add"), await say("add")]).toEqual([0, 1, 2]);
  expect(opened).toHaveBeenCalledTimes(1);
  expect([await say("add", { candidates: 3 }), await say("add")]).toEqual([3, 4]);
  expect([await say("slip"), await say("add")]).toEqual([undefined, 5]);
});
