import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { until, withRig } from "../support/cluster/harness.mjs";

const IDS = ["a", "b", "c"];

test.each(["a folder", "Redis"])(
  "a batch of voted missions with a child agent and approval outlives two crashes, on %s",
  (kind) =>
    withRig(async (rig) => {
      const store = kind === "Redis" ? undefined : rig.folder();
      const { client, service, settings } = await rig.standard({ ...(store && { store }), leaseMs: 2000 });
      const folder = rig.folder();
      const [rows, out] = [join(folder, "rows.csv"), join(folder, "out.jsonl")];
      writeFileSync(rows, ["id", ...IDS].join("\n"));
      const batch = async () => {
        const child = rig.command(settings, [
          "batch",
          "manager",
          rows,
          "--id-column",
          "id",
          "--candidates",
          "3",
          "--out",
          out,
        ]);
        const [said] = await Promise.all([text(child.stderr), once(child, "exit")]);
        const lines = readFileSync(out, "utf8").trim().split("\n");
        expect(lines, said).toHaveLength(IDS.length);
        return lines.map((line) => JSON.parse(line));
      };
      /** Kills the worker that makes the first call for `wanted`, before it is answered. */
      const crashAt = (wanted) => {
        let killing;
        return ({ id, pid }) => {
          if (id === wanted) killing ??= rig.workers.find((worker) => worker.pid === pid)?.end();
          return killing?.then(() => undefined);
        };
      };
      const dead = () => rig.workers.filter(({ signalCode }) => signalCode === "SIGKILL").length;

      // The first crash comes while a candidate's child agent waits for its model.
      await rig.startWorkers(2, settings);
      service.hooks.model = crashAt("b");
      const planned = await batch();
      expect([planned.map(({ status }) => status), service.calls.pay, dead()]).toEqual([
        IDS.map(() => "planned"),
        [],
        1,
      ]);
      const plans = await client.plans.list({ state: "pending" });
      expect(plans.map(({ writes }) => writes.map(({ args }) => args.id)).sort()).toEqual(
        IDS.map((id) => [id, `${id}-grant`]),
      );

      // The second comes halfway through a plan, with its last write sent and not answered.
      const asked = service.calls.model.length;
      service.hooks.pay = crashAt("b-grant");
      const approve = (id) =>
        client.plans.approve(plans.find(({ mission }) => mission === `manager/${id}`).id, { by: "ops" });
      await approve("b");
      await until(() => dead() === 2);
      rig.worker(settings);
      await Promise.all(["a", "c"].map(approve));
      const doubt = await client.wait("manager/b");
      expect(doubt).toMatchObject({ status: "in-doubt", rows: [{ args: { id: "b-grant" } }] });
      await client.ledger.resolve(doubt.rows[0].id, { done: { receipt: "paid b-grant" } });

      const receipts = IDS.map((id) => [{ receipt: `paid ${id}` }, { receipt: `paid ${id}-grant` }]);
      expect((await batch()).map(({ value }) => value)).toEqual(receipts);
      expect([service.calls.pay.length, service.paid.size, service.calls.model.length]).toEqual([6, 6, asked]);
    }),
);
