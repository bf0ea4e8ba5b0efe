import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createClient } from "../../../src/index.ts";
import { connect, project } from "./support.ts";

// A step is a commit that has reached the store, or a payment that has reached the service. The file `armed` says
// after how many more of them the server kills itself.
const CONFIG = `import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createClient, tool } from ${JSON.stringify(resolve("dist/index.js"))};
function step() {
  if (!existsSync("armed")) return;
  const left = Number(readFileSync("armed", "utf8")) - 1;
  writeFileSync("armed", String(left));
  if (left === 0) process.kill(process.pid, "SIGKILL");
}
const probe = await createClient({ store: "store" });
const database = Object.getPrototypeOf(probe.plans.database);
await probe.close();
const { commit } = database;
database.commit = function (transaction) {
  // Timers also store the journal and renew leases. Counting those would shift the steps from one run to the next.
  return commit.call(this, transaction).finally(() => transaction.change.put.length > 0 && step());
};
const run = (args) => (appendFileSync("refunds.log", JSON.stringify(args) + "\\n"), step(), "paid");
export default { store: "store", tools: { pay: tool({ run }) } };`;

const YES = { action: "accept", content: { approve: true } };
const payment = (to) => `(tool/pay {:to "${to}" :ref (str (random-uuid)) :at (System/currentTimeMillis)})`;

it.each([
  ["writes that are allowed", ["--allow-writes"], undefined],
  ["a named session", ["--allow-writes"], "kept"],
  ["a plan that a person approves", [], undefined],
])(
  "repeats nothing when it is killed at each step of %s, and the client resends",
  async (_, flags, session) => {
    const { cwd, stdio, refunds } = project(CONFIG);
    const armed = join(cwd, "armed");
    const operator = await createClient({ store: join(cwd, "store") });
    onTestFinished(() => operator.close());
    const start = () => connect(stdio(...flags), { answers: Array(99).fill(YES) });
    const seen = new Set();
    let server = await start();
    for (let step = 1; ; step++) {
      const payees = [`a${step}`, `b${step}`];
      const send = () => server.call("eval", { program: `[${payees.map(payment).join(" ")}]`, session });
      const paid = () =>
        refunds()
          .map((line) => JSON.parse(line))
          .filter(({ to }) => payees.includes(to));
      writeFileSync(armed, String(step));
      const first = await send().catch(() => undefined);
      const wasKilled = existsSync(armed) && readFileSync(armed, "utf8") === "0";
      rmSync(armed);
      expect(first === undefined).toBe(wasKilled);
      if (!wasKilled) break;
      const before = paid().length;

      server = await start();
      let report = await send();
      seen.add(`${before} paid, then ${report.status}${report.resent && before === 2 ? " from the record" : ""}`);
      if (report.status === "in-doubt") {
        expect(paid().length).toBe(before);
        for (const { id, args } of await operator.ledger.list({ state: "in-doubt" }))
          await operator.ledger.resolve(
            id,
            paid().some(({ to }) => to === args.to) ? { done: "paid" } : { notDone: true },
          );
        report = await send();
      }
      expect([step, report.value, paid().map(({ to }) => to)]).toEqual([step, ["paid", "paid"], payees]);
    }
    expect([...seen]).toEqual(
      expect.arrayContaining([
        "0 paid, then returned",
        "0 paid, then in-doubt",
        "1 paid, then returned",
        "2 paid, then returned from the record",
      ]),
    );
  },
  180_000,
);
