import { newDatabase, startPostgres } from "../test/support/postgres.mjs";
import { figure, median, printTable } from "./measure.mjs";
import { startSystem } from "./systems.mjs";

const IN_FLIGHT = 64;
const ROUNDS = 7;

const SYSTEMS = [
  { id: "folder", name: "Onceover, folder", rival: "Restate" },
  { id: "redis", name: "Onceover, Redis", rival: "Restate" },
  { id: "queue", name: "Onceover, BullMQ and a worker", rival: "DBOS" },
  { id: "restate", name: "Restate" },
  { id: "dbos", name: "DBOS" },
];

/** These share one server, and each has a database of its own there. */
const ON_POSTGRES = [
  { id: "postgres", name: "Onceover, PostgreSQL", rival: "DBOS" },
  { id: "postgresQueue", name: "Onceover, PostgreSQL with BullMQ and a worker", rival: "DBOS" },
  { id: "dbos", name: "DBOS" },
];

async function start(system, database) {
  const running = await startSystem("./durable-system.mjs", system.id, IN_FLIGHT, database);
  return { ...system, ...running, rates: [], alone: [] };
}

async function compare(compared, jobs) {
  const server = await startPostgres();
  const systems = [];
  for (const system of compared) systems.push(await start(system, await newDatabase(server.url)));
  for (let round = -1; round < ROUNDS; round++) {
    for (const system of systems) {
      const { rate, alone } = await system.ask(jobs);
      if (round < 0) continue;
      system.rates.push(rate);
      system.alone.push(...alone);
    }
  }
  await Promise.all(systems.map(({ stop }) => stop()));
  await server.stop();
  const rateOf = (name) => median(systems.find((system) => system.name === name).rates);
  const rows = systems.map(({ name, alone, rival }) => [
    name,
    figure(rateOf(name)),
    figure(median(alone)),
    rival ? `${(rateOf(name) / rateOf(rival)).toFixed(2)}x ${rival}` : "",
  ]);
  printTable(["Four durable steps", `Jobs/s, ${IN_FLIGHT} in flight`, "One alone, ms", "Ratio"], rows);
}

export const sections = { durable: () => compare(SYSTEMS, 3000), postgres: () => compare(ON_POSTGRES, 2000) };
