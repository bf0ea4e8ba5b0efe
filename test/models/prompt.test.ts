import { describe, expect, test } from "vitest";
import { z } from "zod";
import { agent, tool } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const AREAS = "billing shipping support payroll catalog identity storage analytics calendar legal".split(" ");
const THINGS =
  "Invoice Address Ticket Policy Webhook Comment Label Report Member Schedule Branch Coupon Device Export Folder Review Payout Contract Template Warehouse".split(
    " ",
  );
const VERBS = ["list", "get", "create", "update", "delete"];

function thousandTools() {
  const named = AREAS.flatMap((area) =>
    THINGS.flatMap((thing) =>
      VERBS.map((verb) => [`${area}.${verb}${thing}`, `${verb} ${thing} records in the ${area} service.`]),
    ),
  );
  const signature = "(id :string, page :int?) -> {id :string, name :string}";
  return Object.fromEntries(
    named.map(([name, description]) => [
      name,
      tool({ description, signature, effect: "read", run: ({ id }) => ({ id, name }) }),
    ]),
  );
}

async function requestsFor(spec, args, programs, options = {}) {
  const main = scripted(...programs, "(return 1)");
  await (await startRuntime({ models: { main }, ...options })).runOutcome(agent(spec), args);
  return main.requests;
}

describe("discovery", () => {
  test("apropos finds one of a thousand tools by plain words", async () => {
    const rt = await startRuntime({ tools: thousandTools() });
    const wanted = {
      "remove a shipping address": "shipping.deleteAddress",
      "fetch the invoice from billing": "billing.getInvoice",
      "list legal policies": "legal.listPolicy",
      "add new payroll schedules": "payroll.createSchedule",
      "edit suport ticket": "support.updateTicket",
    };
    const { value } = await rt.eval("(map #(first (apropos %)) data/queries)", {
      data: { queries: Object.keys(wanted) },
    });
    expect(value.map((line) => line.split(" ")[0])).toEqual(Object.values(wanted).map((name) => `tool/${name}`));
    expect((await rt.eval('(:name (tool/legal.getLabel {:id "1"}))')).value).toBe("legal.getLabel");
    expect((await rt.eval("(count (dir legal {:limit 200}))")).value).toBe(100);
  });

  test("one surface describes tools, agents, the language and the program's own functions", async () => {
    const pay = tool({ description: "Pays.", input: z.object({ cents: z.int().describe("In cents") }), run() {} });
    const rt = await startRuntime({
      tools: { pay },
      agents: { clerk: agent({ signature: "() -> :int", prompt: "x" }) },
    });
    const { value, output } = await rt.eval(`(defn twice "Doubles." [x] (* 2 x)) (source twice)
      [(doc tool/pay) (doc "clerk") (doc twice) (doc 'when) (first (apropos "doubles")) (ns-name str)
       (map (comp str :kind) [(meta tool/pay) (meta tool/clerk) (meta twice) (meta inc) (meta when) (meta if)])
       (let [m (with-meta [] {:a 1})] (meta m)) (let [doc inc] (doc 1)) (some #{"tool"} (all-ns))]`);
    expect(value).toEqual([
      "tool/pay (cents :int) -> :any ; write. Pays.\n  cents: In cents",
      "tool/clerk () -> :int ; agent",
      "twice [x] ; Doubles.",
      expect.stringMatching(/^when \[test & body\] ; /),
      "twice [x] ; Doubles.",
      "clojure.string",
      [":tool", ":agent", ":definition", ":function", ":macro", ":special-form"],
      { a: 1 },
      2,
      "tool",
    ]);
    expect(output).toBe('(defn twice "Doubles." [x] (* 2 x))\n');
  });

  test("shows only what is granted", async () => {
    const rt = await startRuntime({ tools: { wipe_disk: counted(), pay: counted() } });
    const program = '[(dir tool) (apropos "wipe disk") (try (doc tool/wipe_disk) (catch Exception e "none"))]';
    const [listed, found, doc] = await rt.run(agent({ program, tools: ["pay"] }));
    expect([listed.filter((line) => /pay|wipe/.test(line)).length, doc]).toEqual([1, "none"]);
    expect(found.join()).not.toContain("wipe");
  });
});

describe("the prompt", () => {
  test("stays under 7,500 characters with a thousand tools, and shows those that bear on the task", async () => {
    const [{ system }] = await requestsFor({ prompt: "Delete expired billing coupons", tools: ["*"] }, {}, [], {
      tools: thousandTools(),
    });
    expect(system.length).toBeLessThan(7500);
    expect(system).toContain("tool/billing.deleteCoupon");
    expect(system).toContain("shipping (100)");
  });

  test("gives a large input as its shape and a sample, and a short string whole", async () => {
    const orders = Array.from({ length: 5000 }, (_, id) => ({
      id,
      state: id % 2 ? "paid" : "open",
      ...(id === 4321 && { note: null }),
    }));
    const text = "word ".repeat(500);
    const [{ messages }] = await requestsFor({ prompt: "Check {{orders}} against {{text}}" }, { orders, text }, []);
    expect(messages[0].content).toContain(`Check data/orders against ${text}`);
    expect(messages[0].content).toContain('data/orders: [{:id :int, :state "open"|"paid", :note nil?}], 5000 items');
    expect(messages[0].content.length).toBeLessThan(3000);
  });

  test("never shows a secret field, wherever a program has put its value", async () => {
    const login = counted({
      secret: ["api_key", "pin"],
      run: () => ({ api_key: `tok-${"x".repeat(400)}`, pin: 4821 }),
    });
    const programs = [
      '(def r (tool/login data/user)) (def k (:api_key r)) (println r (str "key=" (:api_key data/user))) [k r]',
      "(inc (:api_key data/user))",
      "(return [(:api_key data/user) k (:pin r)])",
    ];
    const requests = await requestsFor(
      { signature: "(user :map) -> [:bool]", prompt: "Log {{user}} in", tools: ["login"] },
      { user: { name: "ann", api_key: "hunter22" } },
      programs,
      { tools: { login } },
    );
    const shown = JSON.stringify(requests.at(-1).messages);
    expect(shown).toContain("These writes have already been made");
    expect(shown).toContain("expected :bool, got string;");
    expect(shown).not.toMatch(/hunter22|tok-x|4821/);
    expect(login.calls).toEqual([{ name: "ann", api_key: "hunter22" }]);
  });

  test("bounds feedback, and says that it was cut", async () => {
    const requests = await requestsFor({ prompt: "x" }, {}, ["(dotimes [i 9000] (println i)) (vec (range 9000))"]);
    const feedback = requests[1].messages.at(-1).content;
    expect(feedback).toMatch(/more characters cut.*… 8980 more/s);
    expect(feedback.length).toBeLessThan(6000);
  });

  test("after a failure, sums up thousands of writes, a child's included, and lets the program read them all", async () => {
    const agents = {
      payer: agent({ program: '(count (pmap #(tool/pay {:id % :currency "EUR"}) (range 1200)))', tools: ["pay"] }),
    };
    const programs = ["(tool/payer {}) (inc nil)", "(count (set (map (comp :id :args) (mission/writes))))"];
    const requests = await requestsFor({ prompt: "x", tools: ["payer"] }, {}, programs, {
      agents,
      tools: { pay: counted() },
    });
    const feedback = requests[1].messages.at(-1).content;
    expect(feedback).toContain('1200 × tool/pay, all with {:currency "EUR"}');
    expect(feedback.length).toBeLessThan(2000);
    expect(requests[2].messages.at(-1).content).toContain("Value: 1200");
  });
});
