// Takes one order as far as it goes, and is killed at its `killAt`th step: each side of a commit or a service's action.
import { join } from "node:path";
import { createRuntime } from "onceover";
import { shop } from "../../examples/fulfilment/shop.mjs";

const { folder, store, order, bank, undo, killAt } = JSON.parse(process.argv[2]);
let steps = 0;
const step = () => ++steps === killAt && process.kill(process.pid, "SIGKILL");

const rt = await createRuntime({ ...shop(join(folder, "services.jsonl"), step), store, limits: { leaseMs: 1000 } });
const { database } = rt.host;
const commit = database.commit.bind(database);
database.commit = async (transaction) => {
  const now = await commit(transaction);
  step();
  return now;
};

const input = { order: { order, item: "kettle", amount: "49.90" }, patience: bank ? "3d" : "20ms" };
let outcome = await rt.runOutcome("fulfil", input, { mission: order });
if (bank) await rt.signal(order, "bank", bank, { id: "event" });
if (outcome.status === "waiting") outcome = await rt.wait(order);
if (undo) await rt.missions.undo(order);
await rt.close();
