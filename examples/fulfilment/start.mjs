// Fulfils three orders: one that goes well, one that the carrier declines, and one that the bank never confirms.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "onceover";
import { requestsIn, shop, standingIn } from "./shop.mjs";

const folder = mkdtempSync(join(tmpdir(), "fulfilment-"));
const services = join(folder, "services.jsonl");
const rt = await createRuntime({ ...shop(services), store: join(folder, "store") });
await rt.worker();

for (const [order, isConfirmed] of [
  ["A-1", true],
  ["MOON-2", true],
  ["A-3", false],
]) {
  const input = { order: { order, item: "kettle", amount: "49.90" }, patience: isConfirmed ? "3d" : "1s" };
  await rt.submit("fulfil", input, { mission: order });
  // In a real shop, the bank's webhook does this, with the id of its event.
  if (isConfirmed) await rt.signal(order, "bank", { confirmed: true }, { id: `event-${order}` });
  const outcome = await rt.wait(order);
  const made = requestsIn(services).filter((request) => request.order === order);
  console.log(`${order}: ${outcome.value ?? outcome.error.message}\n  ${made.map(({ action }) => action).join(", ")}`);
}

console.log(
  `Still in force: ${standingIn(services)
    .map(({ id }) => id)
    .join(", ")}`,
);
await rt.close();
rmSync(folder, { recursive: true });
