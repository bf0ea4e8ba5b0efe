import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { z } from "zod";
import { agent, createRuntime, replayCorpus } from "../../../src/index.ts";
import { counted, scratchFolder, startRuntime } from "../../support/runtime.ts";
import { byTurn, corpusOf, textsIn } from "./support.ts";

const TOKEN = 'tok"en/SEEDED-in-input';

function bank() {
  const keys = [];
  const account = counted({
    effect: "read",
    secret: ["iban", "pin"],
    run: () => ({ iban: "SEEDED-in-result", pin: 4821, owner: "Ada" }),
  });
  const pay = counted({
    secret: ["authorization"],
    run: ({ to }, { idempotencyKey }) =>
      keys.push(idempotencyKey) && { receipt: `${idempotencyKey} paid to ${to}`, [to]: true },
  });
  const broken = counted({ effect: "read", run: ({ with: what }) => Promise.reject(new Error(`Bad ${what}`)) });
  const echo = agent({ prompt: "Echo.", model: "child" });
  const payer = agent({ prompt: "Pay.", tools: ["account", "pay", "broken", "echo"], secret: ["token"] });
  return { keys, options: { tools: { account, pay, broken }, agents: { payer, echo } } };
}

it("leaves a seeded secret in no exported file, wherever it was copied, and the mission still replays", async () => {
  const { keys, options } = bank();
  const main = byTurn(
    "(def a (tool/account {})) (throw (ex-info (subs (:iban a) 0 9) {}))",
    `(def a (tool/account {}))
     (def paid (tool/pay {:to (:iban a) :code (:pin a) :note (str "pin=" (:pin a) ";") :authorization (str "Bearer " data/token)
                          :body (json/generate-string {:t data/token}) :idempotency-key (:iban a)}))
     (def said (try (tool/broken {:with data/token}) (catch Exception e (ex-message e))))
     (return [(= (:iban a) "SEEDED-in-result") paid said (tool/echo {:text (str "<" (:iban a) ">")}) (:owner a)])`,
  );
  const runtime = await startRuntime({
    ...options,
    models: { main, child: byTurn("(return data/text)") },
    defaultModel: "main",
  });
  const value = await runtime.run(
    "payer",
    { token: TOKEN, note: `use ${TOKEN}` },
    { mission: "for-SEEDED-in-result", context: { user: "SEEDED-in-context" } },
  );
  expect(value[0]).toBe(true);
  const folder = await corpusOf(runtime);
  const [text] = textsIn(folder);
  expect(text).not.toMatch(/seeded|(?<![\w.])4821\b/i);
  expect(text).not.toContain(keys[0]);
  expect(text.match(/\b[0-9a-f]{32}\b/g)).toBeNull();
  expect(text).toContain("Ada");
  expect(text).toContain("Bearer redacted-1");
  expect((await replayCorpus(folder, options)).ok).toBe(true);
});

it("hides a secret that an error message cut short, and keeps the form of an address", async () => {
  const vault = counted({
    effect: "read",
    secret: ["value"],
    run: () => ({ name: "db", value: `SEEDED-${"x".repeat(600)}` }),
  });
  const { broken } = bank().options.tools;
  const mailer = agent({
    input: z.object({ to: z.email() }),
    secret: ["to"],
    prompt: "Mail.",
    tools: ["vault", "broken"],
  });
  const main = byTurn("(try (tool/broken {:with (:value (tool/vault {}))}) (catch Exception e nil)) (return data/to)");
  const runtime = await startRuntime({ tools: { vault, broken }, agents: { mailer }, models: { main } });
  await runtime.run("mailer", { to: "seeded@example.org" });
  const [text] = textsIn(await corpusOf(runtime));
  expect(text).not.toMatch(/seeded|xxx/i);
  expect(text).toContain('"name": "db"');
});

it("refuses a mission whose program depends on what a secret is, and says so without it", async () => {
  const runtime = await startRuntime(bank().options);
  await runtime.eval("(tool/pay {:to (str/reverse (:iban (tool/account {})))})", { mission: "m" });
  const folder = scratchFolder();
  const { refused } = await runtime.corpus.add(folder);
  expect(refused).toEqual([
    { mission: "m", reason: expect.stringMatching(/no longer replays once it is redacted.*turn 1, line 1/s) },
  ]);
  expect(refused[0].reason).not.toContain("DEDEES");
  expect(readdirSync(folder)).toEqual([]);
});

it("refuses a mission with secrets whose calls a replay cannot check", async () => {
  const main = byTurn("(tool/pay {:to (str/reverse data/token)}) (loop [] (recur))", "(return 1)");
  const runtime = await startRuntime({ ...bank().options, models: { main } });
  await runtime.run("payer", { token: TOKEN }, { limits: { cpuMs: 100 } });
  expect((await runtime.corpus.add(scratchFolder())).refused[0].reason).toMatch(
    /Turn 1 .* cannot be checked for secrets/,
  );
});

it("hides what the redact hook names, everywhere, and a short secret where it stands alone", async () => {
  const redact = ({ input }, hide) => hide([input.email, input.initials]);
  const runtime = await startRuntime({ ...bank().options, corpus: { redact } });
  await runtime.eval('(tool/pay {:to (str "mailto:" data/email) :note (str "from " data/initials ", QZX")})', {
    data: { email: "ada@example.org", initials: "QZ" },
  });
  const [text] = textsIn(await corpusOf(runtime));
  expect(text).not.toMatch(/ada@|QZ\b/);
  expect(text).toContain("from redacted-2, QZX");
  await expect(createRuntime({ corpus: { redcat: redact } })).rejects.toThrow("Did you mean redact?");
});
