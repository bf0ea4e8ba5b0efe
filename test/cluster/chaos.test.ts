import { expect, test } from "vitest";
import { chaos } from "../../scripts/cluster-chaos.mjs";

test("a short run of the chaos script loses no mission and repeats no write", async () => {
  const report = await chaos({ missions: 150, faults: 4, seed: 3, leaseMs: 1500 });
  expect(report).toMatchObject({ missions: 150, doubleWrites: 0, lost: 0 });
  expect(report.faults).toEqual({ killed: 1, frozen: 1, sandboxes: 1, restarts: 1 });
});
