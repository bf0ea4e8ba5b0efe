import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI } from "../support/cluster/harness.mjs";
import { counted, scratchFolder, startRuntime } from "../support/runtime.ts";

const holds = (folder, text) => readdirSync(folder).some((file) => readFileSync(join(folder, file)).includes(text));

test("copying a folder store leaves behind the bytes of what was erased, and keeps its keys used", async () => {
  const [store, fresh] = [scratchFolder(), join(scratchFolder(), "fresh")];
  const tools = { refund: counted({ once: { key: ({ customer }) => customer }, run: (args) => args }) };
  const refund = (rt, customer) =>
    rt.eval("(tool/refund {:customer data/customer :note (apply str (repeat 999 data/customer))})", {
      data: { customer },
      labels: { customer },
    });
  const rt = await startRuntime({ tools, store });
  for (const customer of ["Ada Lovelace", "Alan Turing"]) await refund(rt, customer);
  await rt.missions.erase({ labels: { customer: "Ada Lovelace" }, by: "privacy" });
  await rt.close();

  const { status, stderr } = spawnSync(process.execPath, [CLI, "store", "copy", store, fresh], { encoding: "utf8" });
  expect(status, stderr).toBe(0);
  expect([holds(store, "Lovelace"), holds(fresh, "Lovelace"), holds(fresh, "Turing")]).toEqual([true, false, true]);
  const again = await refund(await startRuntime({ tools, store: fresh }), "Ada Lovelace");
  expect(again.error.reason).toBe("already-done");
});
