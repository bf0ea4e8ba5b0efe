// A real host, which signals itself at one step of one mission and prints the outcome if it lives to see it.
import { createRuntime } from "../../dist/index.js";
import { decode } from "../../dist/ledger/format.js";
import { runMission, world } from "./world.mjs";

const { folder, store, mission, at, order, signal = "SIGKILL", limits } = JSON.parse(process.argv[2]);

let hasFired = false;
function step(name, of) {
  if (hasFired || name !== at || of !== order) return;
  hasFired = true;
  if (signal !== "SIGKILL") process.stderr.write("stopping\n");
  process.kill(process.pid, signal);
}

const rt = await createRuntime(world(folder, store, step));
const { database } = rt.host;
const commit = database.commit.bind(database);
let isAboutToFreeze = false;
database.commit = async (transaction) => {
  // A host that froze in the middle of renewing its lease would hold a folder's lock against the test itself.
  const isRenewal = transaction.change.touch.length === 1 && transaction.change.put.length === 0;
  if (isAboutToFreeze && !hasFired && isRenewal) return Date.now();
  const records = transaction.change.put.map(([key, bytes]) => [key.split("/")[0], bytes && decode(bytes)]);
  const { write, outcome } = Object.fromEntries(records);
  const name = write ? (write.state === "attempted" ? "the claim" : "the settle") : outcome && "the outcome";
  isAboutToFreeze ||= signal === "SIGSTOP" && write?.args.order === order;
  step(`before ${name}`, write?.args.order);
  const now = await commit(transaction);
  step(`after ${name}`, write?.args.order);
  return now;
};

console.log(JSON.stringify(await runMission(rt, mission, limits)));
await rt.close();
