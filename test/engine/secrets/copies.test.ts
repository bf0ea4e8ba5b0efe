import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { Redactor } from "../../../src/data/redactor.ts";
import { agent, tool } from "../../../src/index.ts";
import { CLI } from "../../interfaces/mcp/support.ts";
import { latch } from "../../ledger/waiting.ts";
import { scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";

const TOKEN = `zq81-${"k7Rw".repeat(100)}`;
const START = TOKEN.slice(0, 5);

const tools = {
  login: tool({ effect: "read", secret: ["token", "pin"], run: () => ({ token: TOKEN, pin: 42, user: "ann" }) }),
  whoami: tool({ effect: "read", run: (_, { context }) => context.token }),
  refuse: tool({ effect: "read", run: ({ text }) => Promise.reject(new Error(`${"no ".repeat(160)}${text}`)) }),
  typed: tool({ effect: "read", signature: "(n :int) -> :int", run: () => 1 }),
};
const clerk = agent({ prompt: "Work.", tools: [...Object.keys(tools), "llm-query"] });
const told = (model) => JSON.stringify(model.requests.map(({ system, messages }) => [system, messages]));

describe.each([
  ["read by the program", "(:token (tool/login))"],
  ["known only from the context", "(tool/whoami)"],
])("a secret %s stays hidden when it is cut short", (_, token) => {
  const CUTS = {
    "a tool's error": "(tool/refuse {:text t})",
    "a refused argument": "(tool/typed {:n t})",
    "a type error": "(+ 1 t)",
    "a keyword in a type error": "(+ 1 (keyword t))",
    "a bad number": "(Long/parseLong t)",
    "a bad decimal": "(bigdec t)",
    "a bad UUID": "(UUID/fromString t)",
    "a bad URI": '(java.net.URI. (str " " t))',
    "a bad regex": '(re-pattern (str "(" t))',
    "a bad date": '(.parse (java.text.SimpleDateFormat. "yyyy") t)',
    "bad JSON": "(json/read-str t)",
    "an exception's data": '(throw (ex-info "No" {:given t}))',
    "a long failure": '(fail (str (apply str (repeat 994 ".")) t))',
  };
  const SHOWN = {
    "printed output": '(print (apply str (repeat 3994 ".")) t)',
    "a definition": "(def kept t) 1",
    "a keyword's definition": "(def kept (keyword t)) 1",
    "a description": "(describe [{:given t}])",
    "a description of long text": '(describe [{:given (str (apply str (repeat 100 ".")) t)}])',
  };

  it("in what a model is told, in progress and in a failure", async () => {
    let program;
    const main = scripted(() => program);
    const rt = await startRuntime({ tools, agents: { clerk }, models: { main }, limits: { turns: 2 } });
    for (const [name, form] of Object.entries({ ...CUTS, ...SHOWN })) {
      program = `(let [t ${token}] ${form})`;
      const events = [];
      const options = { context: { token: TOKEN }, onProgress: (event) => events.push(event) };
      const outcomes = [await rt.runOutcome("clerk", {}, options)];
      if (name in CUTS) outcomes.push(await rt.eval(program, options));
      const shown = JSON.stringify([told(main), events, outcomes]);
      const quoting = JSON.stringify([told(main), outcomes]);
      main.requests.length = 0;
      expect.soft(shown.includes(START), name).toBe(false);
      expect.soft(quoting, name).toMatch(name === "bad JSON" ? /Invalid JSON/ : /\[redacted\]/);
    }
  });
});

it("leaves alone what only begins like a secret, and hides each of many that begin alike", () => {
  const cards = Array.from({ length: 1000 }, (_, number) => `4111-${number}-0000`);
  const secrets = new Redactor(["card"]);
  for (const card of cards) expect(secrets.learn({ card }).text(`${card.slice(0, -1)}…`)).toBe("[redacted]…");
  expect(secrets.text("4111-77 is no card… 4111-77-1… 4111-77-0…")).toBe("4111-77 is no card… 4111-77-1… [redacted]…");
  expect(secrets.text('["4111-999-0"… 3 more characters, 4111-5-0000]')).toBe(
    '["[redacted]"… 3 more characters, [redacted]]',
  );
});

it.each([
  '(llm-query {:prompt (str "Check " (:token login))})',
  '(llm-query {:prompt (str "Check " login)})',
  '(llm-query {:prompt "Check {{text}}" :text (json/write-str login)})',
  '(agent.core/run-outcome {:prompt (str "Check " login)} {})',
])("keeps secrets out of a prompt that a program builds: %s", async (form) => {
  const main = scripted("(return 1)");
  const rt = await startRuntime({ tools, models: { main } });
  expect((await rt.eval(`(let [login (tool/login)] ${form})`)).status).toBe("returned");
  expect(main.requests[0].messages[0].content).toMatch(/^Check .*\[redacted\]/);
  expect(main.requests[0].messages[0].content).not.toMatch(/zq81|42/);
});

it("leaves a host's own prompt as it was written", async () => {
  const main = scripted("(return 1)");
  const helper = agent({ prompt: "A login looks like {:pin 1234}." });
  const rt = await startRuntime({ tools, agents: { helper }, models: { main } });
  await rt.eval("(tool/helper {})");
  expect(main.requests[0].messages[0].content).toBe(helper.prompt);
});

it("hides from a stored vote what only a losing candidate read", async () => {
  // The last vote waits until the first two have been compared, or the loser could be cancelled before it votes.
  const compared = latch();
  const compare = (a, b) => compared.open() ?? a === b;
  const models = {
    a: scripted("(return (:token (tool/login)))"),
    b: scripted("(return 1)"),
    c: scripted(() => compared.opened.then(() => "(return 1)")),
  };
  const store = scratchFolder();
  const rt = await startRuntime({ tools, agents: { clerk }, models, store });
  const { votes } = await rt.runOutcome(
    "clerk",
    {},
    { mission: "m", candidates: { models: ["a", "b", "c"], compare } },
  );
  expect(votes[0].groups.map(({ value }) => value)).toEqual([1, TOKEN]);
  for (const command of [
    ["votes", "show"],
    ["missions", "show", "--json"],
  ]) {
    const { stdout } = await promisify(execFile)(process.execPath, [CLI, ...command, "m", "--store", store]);
    expect(stdout).toContain("[redacted]");
    expect(stdout).not.toContain(START);
  }
});

it.each([
  "(tool/wallet)",
  "(def kept (tool/wallet)) 1",
  "(println (tool/wallet))",
  "(pprint (tool/wallet))",
  "(json/generate-string (tool/wallet))",
  "(println (json/generate-string (tool/wallet)))",
  "(throw (ex-info (pr-str (tool/wallet)) {}))",
])("hides the short parts of a secret field that is a map, a list or in quoted JSON: %s", async (program) => {
  const held = {
    card: { note: "a, b", cvv: "737", expiry: [[829]] },
    codes: [6161, "zq7"],
    pin: "4821",
    user: "ann 737",
  };
  const wallet = tool({ effect: "read", secret: ["card", "codes", "pin"], run: () => held });
  const main = scripted(program, "(return 1)");
  const rt = await startRuntime({ tools: { wallet }, models: { main } });
  await rt.run(agent({ prompt: "Work.", tools: ["wallet"] }));
  const feedback = main.requests[1].messages.at(-1).content;
  expect(feedback).not.toMatch(/(?<!ann )737|829|6161|zq7|4821/);
  expect(feedback).toContain("ann 737");
});
