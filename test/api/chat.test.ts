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
  const main = scripted("(inc (tool/pay {:pin 1234 :to {:id 1}}))", "(return 1)");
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

/** A chat whose model runs the program that each message ends with. */
async function obeying(tools) {
  const requests = [];
  const main = (request) => {
    requests.push(request);
    return (
      contents(request)
        .at(-1)
        .match(/The user says: (.*)/)?.[1] ?? "(fail 1)"
    );
  };
  const clerk = agent({ prompt: "Obey.", tools: Object.keys(tools) });
  const rt = await startRuntime({ tools, agents: { clerk }, models: { main } });
  const chat = rt.chat("clerk");
  return {
    rt,
    requests,
    chat,
    latest: () => contents(requests.at(-1)).at(-1),
    all: () => contents(requests.at(-1)).join("\n"),
  };
}

const PAY = "(def paid (tool/pay {:cents 5})) (return paid)";

it.each([
  ["applied", (rt, { plan }) => rt.plans.apply(plan.id, { by: "ann" }), /approved\. It returned: \{:receipt "r1"\}/, 1],
  [
    "rejected",
    (rt, { plan }) => rt.plans.reject(plan.id, { by: "ann", note: "Too much." }),
    /rejected, with the note "Too much\."\. These were not sent: \(tool\/pay \{:cents 5\}\)/,
    0,
  ],
  ["cancelled", (rt, { mission }) => rt.missions.cancel(mission), /It ended as cancelled/, 0],
  [
    "applied and pruned",
    (rt, { plan }) => rt.plans.apply(plan.id, { by: "ann" }).then(() => rt.missions.prune({ olderThanMs: 0 })),
    /approved\. It ended as returned, and its details have been erased/,
    1,
  ],
])("tells each message of one that waits, and once of its being %s much later", async (_, decide, news, paid) => {
  const pay = counted({ approval: true });
  const { rt, chat, latest, all } = await obeying({ pay });
  const planned = await chat.send(PAY);
  for (const n of [1, 2, 3]) {
    await chat.send(`(return ${n})`);
    expect(latest()).toMatch(/earlier message "\(def paid.*waits in a plan.*not yet sent: \(tool\/pay \{:cents 5\}\)/);
  }
  await decide(rt, planned);
  await chat.send("(fail 1)");
  await chat.send("(return 4)");
  expect(latest()).toMatch(news);
  await chat.send("(return 5)");
  expect([all().match(/no longer waits/g).length, all().includes("waits in a plan")]).toEqual([1, false]);
  expect(pay.calls.length).toBe(paid);
});

it("joins the first of two waiting messages, and tells of the second", async () => {
  const { rt, chat, latest } = await obeying({ pay: counted({ approval: true }) });
  const planned = [await chat.send(PAY), await chat.send("(return (tool/pay {:cents 6}))")];
  for (const { plan } of planned) await rt.plans.apply(plan.id, { by: "ann" });
  expect((await chat.send("(return paid)")).value).toEqual({ receipt: "r1" });
  expect(latest().match(/earlier message.*/g)).toEqual([
    expect.stringMatching(/:cents 6.*It returned: \{:receipt "r2"/),
  ]);
});

const TOKEN = "sk-live-4242424242";
const COPY = "(tool/pay {:memo (:token (tool/login))})";
const login = () => counted({ effect: "read", secret: ["token"], run: () => ({ token: TOKEN }) });

it.each([
  ["failed", `${COPY} (fail 1)`, {}],
  ["lost a turn", `(inc ${COPY})`, {}],
  ["waits in a plan", `${COPY} (return 1)`, { dryRun: true }],
  ["was voted on and failed", `(when (= "r1" (:receipt ${COPY})) (fail 1))`, { candidates: 3, limits: { turns: 1 } }],
])("hides a secret that was copied by a message that %s, also from another host", async (_, program, options) => {
  const tools = { login: login(), pay: counted(), ask: counted({ approval: true }) };
  const { rt, chat, requests } = await obeying(tools);
  await chat.send(program, options);
  await chat.send("(return 1)");
  const { plan } = await chat.send("(tool/ask {}) (println (mission/writes))");
  await rt.plans.apply(plan.id, { by: "ann" });
  const said = JSON.stringify(requests.map(contents));
  expect(said).toContain('{:memo \\"[redacted]\\"}');
  expect(said).not.toContain(TOKEN);
});
