import { fileURLToPath } from "node:url";
import { newDatabase, startPostgres } from "../test/support/postgres.mjs";
import { figure, geometricMean, median, printTable } from "./measure.mjs";
import { startSystem } from "./systems.mjs";
import { WORKLOAD_SETS } from "./workload-sets.mjs";

// The whole mission: a model's new program reads its data through a tool, computes, writes once and returns.
// ONLY=pattern picks workloads by "set/name". AGAINST=path/to/dist/index.js adds another build as a rival.

const { ONLY = "", AGAINST } = process.env;

/** Of `tiny`, so that each system starts as warm as a server that has been up for a while. */
const FIRST_MISSIONS = 200;
const ROUNDS = { warmUp: 1, fewest: 5, most: 31 };
/** A workload stops after its fewest rounds, once it has had this long. */
const BUDGET_MS = 2500;

const SYSTEMS = {
  Onceover: ["onceover", fileURLToPath(new URL("../dist/index.js", import.meta.url))],
  "Bare journal": ["journal"],
  Restate: ["restate"],
  DBOS: ["dbos"],
  ...(AGAINST && { "Other build": ["onceover", AGAINST] }),
};
const RIVALS = Object.keys(SYSTEMS).slice(1);

/** Each system's median. The order is reversed each round, so that none always follows the same one's tidying up. */
async function takeTurns(systems, workload) {
  const samples = systems.map(() => []);
  const end = performance.now() + BUDGET_MS;
  for (let round = -ROUNDS.warmUp; round < ROUNDS.most; round++) {
    if (round >= ROUNDS.fewest && performance.now() > end) break;
    const order = [...systems.keys()];
    for (const index of round % 2 ? order.reverse() : order) {
      const ms = await systems[index].ask(workload);
      if (round >= 0) samples[index].push(ms);
    }
  }
  return samples.map(median);
}

const times = (ratio) => `${ratio.toFixed(2)}x`;

function summary(name, rows) {
  const cells = RIVALS.map((_, rival) => {
    const ratios = rows.map((row) => row.ratios[rival]);
    const [least, most] = [Math.min(...ratios), Math.max(...ratios)];
    return `${times(geometricMean(ratios))} (${least.toFixed(2)} to ${most.toFixed(2)})`;
  });
  return [name, rows.length, ...cells];
}

async function missions() {
  const systems = [];
  const server = await startPostgres();
  const database = await newDatabase(server.url);
  for (const [id, ...build] of Object.values(SYSTEMS))
    systems.push(await startSystem("./mission-system.mjs", id, database, ...build));
  for (const system of systems)
    for (let count = 0; count < FIRST_MISSIONS; count++) await system.ask({ set: "reference", name: "tiny" });
  const rows = [];
  for (const [set, workloads] of Object.entries(WORKLOAD_SETS)) {
    for (const name of Object.keys(workloads).filter((one) => `${set}/${one}`.match(ONLY))) {
      const [ours, ...theirs] = await takeTurns(systems, { set, name });
      console.error(`${set}/${name}: ${[ours, ...theirs].map(figure).join(" | ")}`);
      rows.push({ set, name, ours, theirs, ratios: theirs.map((ms) => ms / ours) });
    }
  }
  await Promise.all(systems.map(({ stop }) => stop()));
  await server.stop();
  const sets = [...new Set(rows.map(({ set }) => set))];
  const rowsOf = (set) => rows.filter((row) => row.set === set);
  printTable(
    ["Geometric mean (range)", "Workloads", ...RIVALS.map((rival) => `Against ${rival.replace("Bare", "the bare")}`)],
    [...sets.map((set) => summary(set, rowsOf(set))), summary("all", rows)],
  );
  printTable(
    ["Median ms", "Set", ...Object.keys(SYSTEMS)],
    rows.map(({ name, set, ours, theirs, ratios }) => [
      name,
      set,
      figure(ours),
      ...theirs.map((ms, rival) => `${figure(ms)} (${times(ratios[rival])})`),
    ]),
  );
}

export const sections = { missions };
