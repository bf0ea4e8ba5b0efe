import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agent } from "../../src/index.ts";
import { counted, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const CRM = `(ns crm "Customers." {:requires [pay]} (:require [clojure.string :as s]))
(def seen (atom 0))
(defn- tidy [id] (s/upper-case id))
(defn- unused [] 1)
(defn label "A customer's label." {:signature "(id :string) -> :string"} [id] (swap! seen inc) (tidy id))
(defn credit "Credits a customer." [id] (tool/pay {:id (tidy id)}))
(defn ^{:visibility :discoverable} rarely [] (inc nil))`;

const withCrm = async (options = {}) => {
  const pay = counted();
  return { pay, rt: await startRuntime({ tools: { pay }, preludes: [{ source: CRM }], ...options }) };
};

test("exports are called by name or alias, from programs and from other preludes", async () => {
  const other = "(ns shop (:require [crm :as c])) (defn all [ids] (map c/credit ids)) (ns more) (def n (shop/all []))";
  const { rt, pay } = await withCrm({ preludes: [{ source: other }, { source: CRM }] });
  const { value } = await rt.eval(`(require '[crm :refer [label]]) (shop/all ["b" "c"]) [(label "a") more/n]`);
  expect(value).toEqual(["A", []]);
  expect(pay.calls).toEqual([{ id: "B" }, { id: "C" }]);
});

test("helpers are private, exports are protected, and signatures are checked", async () => {
  const { rt } = await withCrm();
  expect((await rt.eval('(crm/tidy "a")')).error.reason).toBe("unknown-name");
  expect((await rt.eval("(defn crm/label [id] 1)")).error.message).toMatch(/protected/);
  expect((await rt.eval('(defn tidy [id] "mine") (crm/label "a")')).value).toBe("A");
  expect((await rt.eval("(crm/label 1)")).error.message).toMatch(/crm\/label was not called: id: expected :string/);
});

test("no state passes between missions, or out of a failed turn", async () => {
  const { rt } = await withCrm();
  for (const _ of [1, 2]) expect((await rt.eval('(crm/label "a") @crm/seen')).value).toBe(1);
  const session = rt.session();
  await session.eval('(crm/label "a") (crm/rarely)');
  await session.eval('(crm/label "a")');
  expect((await session.eval("@crm/seen")).value).toBe(1);
});

test("an error and a plan point at the program's call", async () => {
  const { rt } = await withCrm();
  expect((await rt.eval("1\n  (crm/rarely)")).error).toMatchObject({ reason: "type-error", line: 2, column: 3 });
  const { plan } = await rt.eval('1\n\n (crm/credit "a")', { dryRun: true });
  expect(plan.writes).toMatchObject([{ tool: "pay", line: 3, column: 2 }]);
});

test("an export runs with its caller's grants, and an agent sees only the preludes that it names", async () => {
  const { rt, pay } = await withCrm();
  expect((await rt.runOutcome(agent({ program: '(crm/credit "a")' }))).error.reason).toBe("unknown-tool");
  expect((await rt.runOutcome(agent({ program: '(crm/label "a")', preludes: [] }))).error.reason).toBe("unknown-name");
  expect(pay.calls).toEqual([]);
});

test("the prompt lists exports, and discovery finds the rest", async () => {
  const main = scripted("(return 1)");
  const { rt } = await withCrm({ models: { main } });
  await rt.run(agent({ prompt: "x", tools: ["pay"] }));
  expect(main.requests[0].system).toContain("crm/credit [id] ; Credits a customer.");
  expect(main.requests[0].system).not.toMatch(/rarely|tidy/);
  const { value, output } = await rt.eval("(source crm/tidy) (source crm/unused) (keys (ns-publics crm))");
  expect(value).toEqual(["credit", "label", "rarely", "seen"]);
  expect(output).toBe("(defn- tidy [id] (s/upper-case id))\nno source available\n");
});

test("a function that uses a prelude travels to an agent that does not see it", async () => {
  const apply = agent({ signature: "(f :fn) -> :any", program: '(data/f "a")', tools: ["pay"], preludes: [] });
  const { rt, pay } = await withCrm({ agents: { apply } });
  expect((await rt.eval("(tool/apply {:f #(crm/credit %)})")).value).toEqual({ receipt: "r1" });
  expect(pay.calls).toEqual([{ id: "A" }]);
});

test("a waiting mission keeps the version that it began with", async () => {
  const store = scratchFolder();
  const old = await withCrm({ store });
  const { plan } = await old.rt.eval('(crm/credit "a")', { dryRun: true });
  await old.rt.close();
  const { rt, pay } = await withCrm({ store, preludes: [{ source: CRM.replace("(s/upper-case id)", '"new"') }] });
  await rt.plans.apply(plan.id, { by: "test" });
  await rt.eval('(crm/credit "a")');
  expect(pay.calls).toEqual([{ id: "A" }, { id: "new" }]);
});

test("a sandbox that replaces a dead one is sent the preludes again", async () => {
  const { rt } = await withCrm();
  await rt.eval('(crm/label "a")');
  for (const pid of rt.host.sandboxes.pids) process.kill(pid, "SIGKILL");
  expect((await rt.eval('(crm/label "b")')).value).toBe("B");
});

test.each([
  ["(defn f [] 1)", /:1:1: A prelude begins with \(ns/],
  ["(ns tool)", /:1:1: The namespace tool is reserved/],
  ["(ns a)\n(println 1)", /:2:1: A prelude holds only definitions/],
  ["\ufeff(ns a)\r\n(defn f []\r\n  (cuont []))", /a\.clj:3:4: Unable to resolve cuont/],
  ["(ns a) (defn f [] (b/g))\n(ns b)\n(defn g [] x)", /:3:12: Unable to resolve x/],
  ["(ns a) (defn f [] (b/g)) (ns b) (defn g [] (a/f))", /in a circle: a → b → a/],
  ["(ns a)\n(defn f [] (tool/gone))", /:2:13: a needs a tool that the runtime lacks/],
  ['(ns a)\n(defn f {:signature "(x :integer) -> :int"} [x] x)', /:2:21: Bad signature/],
])("createRuntime refuses %j", async (source, message) => {
  const file = join(scratchFolder(), "a.clj");
  writeFileSync(file, source);
  await expect(startRuntime({ preludes: [file] })).rejects.toThrow(message);
});
