import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { helpersIn } from "../../../src/evaluation/skills/helpers.ts";
import { sourceOf } from "../../../src/evaluation/skills/render.ts";
import { agent, createClient } from "../../../src/index.ts";
import { formSource } from "../../../src/lisp/forms.ts";
import { read } from "../../../src/lisp/reader.ts";
import { counted, scratchFolder, startRuntime } from "../../support/runtime.ts";
import { corpusOf } from "../corpus/support.ts";

const NET = [
  '(defn fee [c] (quot c 10))\n(defn net "Takes the fee off." [cents] (- cents (fee cents)))\n(return (net data/cents))',
  "(defn cut [x]\n  (quot x 10)) ; a tenth\n(def after-fee #(- % (cut %)))\n(return (after-fee data/cents))",
  "(defn charge [n] (quot n 10)) (defn payable [n] (->> (charge n) (- n))) (def p (payable data/cents)) (return p)",
];

async function workshop(more = {}) {
  const prompts = [];
  let program;
  const main = ({ system }) => prompts.push(system) && `\`\`\`clojure\n${program}\n\`\`\``;
  const tools = {
    pay: counted(),
    look: counted({
      effect: "read",
      secret: ["key"],
      run: () => ({ key: "s3cr3t-key", city: "Uppsala", state: "paid" }),
    }),
  };
  const agents = {
    clerk: agent({ signature: "(cents :int) -> :any", prompt: "Work out what was paid.", tools: ["pay", "look"] }),
    reader: agent({ prompt: "Read." }),
  };
  const options = { tools, agents, models: { main }, store: scratchFolder(), skills: scratchFolder(), ...more };
  const runtime = await startRuntime(options);
  const run = (source, runOptions = {}, which = "clerk") => {
    program = source;
    return runtime.runOutcome(which, { cents: 1250 }, runOptions);
  };
  const offered = async () => (await run("(return 1)")) && prompts.at(-1);
  return { runtime, options, run, offered, tools, prompts };
}

async function mined(more) {
  const shop = await workshop(more);
  for (const [index, source] of NET.entries()) await shop.run(source, { mission: `m${index}` });
  const [{ id }] = (await shop.runtime.skills.mine()).skills;
  const corpus = await corpusOf(shop.runtime);
  const release = async () => {
    expect((await shop.runtime.skills.bench(id, { corpus })).objections).toEqual([]);
    return shop.runtime.skills.promote(id, { by: "reviewer" });
  };
  return {
    ...shop,
    skills: shop.runtime.skills,
    id,
    corpus,
    release,
    file: join(shop.options.skills, "net.skill.clj"),
  };
}

const helperIn = (source) => helpersIn([{ address: "1", source: `${source} (f)` }], undefined).at(-1);

it("tells helpers apart by what they do, and not by their names or layout", () => {
  const shape = (source) => helperIn(source).shape;
  expect(shape("(defn f [a b] (let [c (- a b)] (f c a)))")).toBe(
    shape('(defn- f "Doc" [b a]\n (let [count (- b a)] (f count b)))'),
  );
  expect(shape("(require '[clojure.string :as s]) (defn f [x] (s/trim x))")).toBe(shape("(defn f [x] (str/trim x))"));
  const unlike = [
    "(defn f [a b] (- a b))",
    "(defn f [a b] (- b a))",
    "(defn f [{:keys [a]}] a)",
    "(defn f [{:keys [b]}] b)",
    "(defn f [] 1)",
    "(defn f [] 1.0)",
    "(defn f [] (tool/a))",
    "(defn f [] (tool/b))",
    "(def k 1) (defn f [] k)",
    "(def k 2) (defn f [] k)",
  ];
  expect(new Set(unlike.map(shape)).size).toBe(unlike.length);
});

it("lays a helper out as it would be typed, with its meaning unchanged", () => {
  const source = `(defn f [rows limit] (let [names (map #(str/replace (:name %) #"\\s+\\"" "%1") rows) pairs (map #(vector %1 %2) names rows) {:keys [a] :or {a \\x}} (first rows)]
    (cond (empty? rows) {:none #{1 2.0} :because "there was nothing at all in the rows that were given" :limit limit :again 'limit} :else (->> pairs (sort-by first) (take limit) (map (fn [[name row]] (assoc row :name name :a a)))))))`;
  const text = sourceOf(helperIn(source), undefined);
  expect(read(text).map(formSource)).toEqual(read(source).map(formSource));
  expect(Math.max(...text.split("\n").map(({ length }) => length))).toBeLessThan(110);
  expect(text).toContain('#(str/replace (:name %) #"\\s+\\"" "%1")');
});

it("mines one helper under three names, and promotes it only on evidence for its exact source", async () => {
  const { runtime, options, skills, id, corpus, release, run, offered, file } = await mined();
  const client = await createClient({ store: options.store });
  const [skill, ...others] = await client.skills.list({ state: "proposed" });
  await client.close();
  expect(others).toEqual([]);
  expect(skill.origins.map(({ name }) => name)).toEqual(["net", "after-fee", "payable"]);
  expect(skill.source).toBe(
    '(defn- fee [c]\n  (quot c 10))\n\n(defn net\n  "Takes the fee off."\n  [cents]\n  (- cents (fee cents)))',
  );

  const promote = () => skills.promote(id, { by: "reviewer" });
  await expect(promote()).rejects.toThrow("no evidence");
  expect(await skills.bench(id, { corpus })).toMatchObject({ recordings: 3, exercised: 3, objections: [] });
  await expect(skills.promote(id, { by: " " })).rejects.toThrow("a person's name");
  await skills.edit(id, skill.source.replace("10", "11"));
  await expect(promote()).rejects.toThrow("edited after its benchmark");
  expect((await skills.bench(id, { corpus })).diverged).toHaveLength(3);
  await expect(promote()).rejects.toThrow("benchmark is against it");
  await skills.edit(id, skill.source);
  await skills.bench(id, { corpus });
  const other = await startRuntime({ ...options, preludes: [{ source: "(ns extra) (def one 1)" }] });
  await expect(other.skills.promote(id, { by: "reviewer" })).rejects.toThrow("preludes have changed");
  expect(existsSync(file)).toBe(false);
  expect(await offered()).not.toContain("skill.net");

  await release();
  expect(readFileSync(file, "utf8")).toMatch(
    /^\(ns skill\.net\n.*:version 1.*:promoted-by "reviewer".*\{:mission "m2" :as "payable"\}/s,
  );
  expect(await offered()).toContain("skill.net/net [cents] ; Takes the fee off.");
  expect(await run("(return (skill.net/net 100))")).toMatchObject({ value: 90 });
  expect(await (await startRuntime(options)).eval("(skill.net/net 10)")).toMatchObject({ value: 9 });
  await runtime.skills.mine();
  expect(await skills.get(id)).toMatchObject({ state: "promoted", uses: { missions: 1 } });
});

it("takes no corpus that never runs the skill for evidence, and weighs a model's pass rate", async () => {
  const fickle = ({ system }) => `\`\`\`clojure\n(return ${system.includes("skill.net") ? 0 : 1125})\n\`\`\``;
  const { runtime, options, skills, id, corpus, run } = await mined();
  await run(NET[0].replace("(net data/cents)", "(if false (net 1) 2)"), { mission: "idle" });
  const idle = await skills.bench(id, { corpus: await corpusOf(runtime, { mission: "idle" }) });
  expect(idle.objections).toEqual([expect.stringContaining("No recording runs it")]);
  const other = await startRuntime({ ...options, models: { fickle } });
  const { model, objections } = await other.skills.bench(id, { corpus, model: "fickle" });
  expect(model).toMatchObject({ with: { passRate: 0 }, without: { passRate: 1 } });
  expect(objections[0]).toContain("passes less often");
});

it("deprecates and rolls back, and a waiting mission keeps the version that it began with", async () => {
  const { runtime, skills, id, release, run, offered, tools, file } = await mined();
  const { source } = await release();
  const first = readFileSync(file, "utf8");
  await skills.edit(id, source.replace("(quot c 10)", "(if (< c 1000) 0 (quot c 10))"));
  await release();
  const waiting = await run("(tool/pay {:cents (skill.net/net 500)}) (return (skill.net/net 600))", { dryRun: true });

  await skills.deprecate(id, { by: "reviewer", reason: "Fees have changed." });
  expect(await offered()).not.toContain("skill.net");
  expect(await runtime.eval("(skill.net/net 500)")).toMatchObject({ value: 500 });
  expect(await skills.rollback(id, { by: "reviewer" })).toMatchObject({ state: "promoted" });
  expect(readFileSync(file, "utf8")).toBe(first);
  expect(await runtime.eval("(skill.net/net 500)")).toMatchObject({ value: 450 });

  writeFileSync(file, `${first}; mine`);
  await expect(skills.rollback(id, { by: "reviewer" })).rejects.toThrow("edited by hand");
  writeFileSync(file, first.replaceAll("\n", "\r\n"));
  expect(await skills.rollback(id, { by: "reviewer" })).toMatchObject({ state: "proposed" });
  expect(existsSync(file)).toBe(false);
  await runtime.plans.approve(waiting.plan.id, { by: "reviewer" });
  expect(await runtime.wait(waiting.mission)).toMatchObject({ value: 600 });
  expect(tools.pay.calls).toEqual([{ cents: 500 }]);
});

it("takes a program's proposal, and gives a promoted skill no authority", async () => {
  const { runtime, run, tools } = await workshop();
  const proposal =
    '(defn settle [c] (tool/pay {:cents c})) (propose-skill settle "Pays an amount.") (settle data/cents)';
  await run(`${proposal} (fail "no")`);
  expect((await runtime.skills.mine()).skills).toEqual([]);
  expect(await run(`${proposal} (return 1)`)).toMatchObject({ status: "returned" });
  const [{ id, source }] = (await runtime.skills.mine()).skills;
  expect(source).toContain("Pays an amount.");
  await runtime.skills.bench(id, { corpus: await corpusOf(runtime) });
  await runtime.skills.promote(id, { by: "reviewer" });
  expect(await run("(return (skill.settle/settle 1))", {}, "reader")).toMatchObject({
    error: { reason: "unknown-tool" },
  });
  expect(tools.pay.calls).toHaveLength(2);
  expect((await runtime.eval("(propose-skill map)")).error.message).toContain("program's own functions");
});

it("keeps secrets and mission data out of skills", async () => {
  const { runtime, run } = await workshop();
  await run(`(def found (tool/look {}))
    (def copied "Uppsala")
    (defn secret [] "Bearer s3cr3t-key")
    (defn quoting [x] (= x "in Uppsala"))
    (defn keyed [] {:Uppsala 1})
    (defn constant [] copied)
    (defn amount [x] (* x 1250))
    (defn captured [] (:city found))
    (defn input [] data/cents)
    (defn clean "As for Uppsala." [x] ; s3cr3t-key
      (= (:state x) "paid"))
    (return (count [secret quoting keyed constant amount captured input clean]))`);
  const { skills, skipped } = await runtime.skills.mine({ minMissions: 1 });
  expect(skills.map(({ source }) => source)).toEqual(['(defn clean [x]\n  (= (:state x) "paid"))']);
  expect(skipped.map(({ name }) => name)).toEqual([
    "secret",
    "quoting",
    "keyed",
    "constant",
    "amount",
    "captured",
    "input",
  ]);
  expect(JSON.stringify([skipped, await runtime.skills.list()])).not.toMatch(/s3cr3t|Uppsala/);
});

it("does not count across tenants unless asked", async () => {
  const { runtime, run } = await workshop();
  for (const [index, source] of NET.entries()) await run(source, { tenant: index === 0 ? "a" : "b" });
  expect((await runtime.skills.mine()).skills).toEqual([]);
  expect((await runtime.skills.mine({ minMissions: 2 })).skills).toMatchObject([
    { tenant: "b", name: "after-fee", missions: 2 },
  ]);
  expect((await runtime.skills.mine({ acrossTenants: true })).skills).toMatchObject([{ missions: 3 }]);
  expect(await runtime.skills.list({ tenant: "b" })).toHaveLength(1);
});

it("offers a tenant's skill to that tenant alone, also after a restart", async () => {
  const { runtime, run, options } = await workshop();
  for (const source of NET) await run(source, { tenant: "a" });
  const [{ id }] = (await runtime.skills.mine()).skills;
  await runtime.skills.bench(id, { corpus: await corpusOf(runtime) });
  await runtime.skills.promote(id, { by: "reviewer" });
  const prompts = [];
  const main = ({ system }) => prompts.push(system) && "(return (skill.net/net 100))";
  const restarted = await startRuntime({ ...options, models: { main }, limits: { turns: 1 } });
  for (const tenant of ["a", "b", undefined]) {
    const { value } = await restarted.runOutcome("clerk", { cents: 1 }, { tenant });
    const found = await runtime.eval('(str (apropos "fee off"))', { tenant });
    const seen = [value === 90, prompts.at(-1).includes("skill.net"), /skill\.net/.test(JSON.stringify(found))];
    expect(seen).toEqual(seen.map(() => tenant === "a"));
  }
});

it("offers a tenant's skill only to that tenant's recordings, also where the tenant is hidden", async () => {
  const { runtime, run, options, prompts } = await workshop();
  for (const source of NET) await run(source, { tenant: "acme" });
  await run(NET[0], { tenant: "other" });
  const [{ id }] = (await runtime.skills.mine()).skills;
  expect(await runtime.skills.bench(id, { corpus: await corpusOf(runtime), model: "main" })).toMatchObject({
    exercised: NET.length + 1,
    objections: [],
  });
  expect(prompts.filter((prompt) => prompt.includes("skill.net"))).toHaveLength(NET.length);
  await runtime.skills.promote(id, { by: "reviewer" });
  const offered = [];
  const main = ({ system }) => offered.push(system.includes("skill.net")) && "(return (skill.net/net 100))";
  const corpus = { redact: ({ tenant }, hide) => void hide(tenant) };
  const later = await startRuntime({ ...options, models: { main }, limits: { turns: 1 }, corpus });
  for (const tenant of ["acme", "other"]) {
    const [folder, mission] = [scratchFolder(), "later"];
    await later.runOutcome("clerk", { cents: 1 }, { tenant, mission });
    expect(await later.corpus.add(folder, { mission, tenant })).toMatchObject({ added: [{ mission }] });
    expect((await later.corpus.compare(folder, { model: "main" })).score.passRate).toBe(1);
  }
  expect(offered).toEqual([true, true, false, false]);
});
