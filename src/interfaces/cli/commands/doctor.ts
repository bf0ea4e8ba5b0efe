import type { Command } from "commander";
import { createRuntime } from "../../../api/runtime.ts";
import type { Database } from "../../../ledger/database.ts";
import { messageOf } from "../../../tools/call.ts";
import type { Check, Finding, Patient } from "../checks/check.ts";
import { checkConnections, checkUpstreams } from "../checks/connections.ts";
import { checkPending } from "../checks/pending.ts";
import { checkConfig, checkModels, checkSandbox } from "../checks/setup.ts";
import { checkLedger, checkStore } from "../checks/store.ts";
import { loadConfig } from "../config.ts";
import { exitWhenDone } from "../lifetime.ts";
import { checkedLocation, configPathOf, lacksLedger, storeFlagOf } from "../location.ts";
import { usingDatabase } from "../store.ts";
import { emit, emitJson, table } from "../terminal.ts";

/** Run in this order. A new check is a function in ../checks and a line here. */
const CHECKS: Record<string, Check> = {
  config: checkConfig,
  store: checkStore,
  ledger: checkLedger,
  models: checkModels,
  upstreams: checkUpstreams,
  sandbox: checkSandbox,
};

async function examine(checks: typeof CHECKS, patient: Patient): Promise<(Finding & { check: string })[]> {
  const found = [];
  for (const [check, run] of Object.entries(checks)) {
    try {
      for (const finding of [await run(patient)].flat()) found.push({ check, ...finding });
    } catch (error) {
      found.push({ check, status: "fail" as const, message: messageOf(error) });
    }
  }
  return found;
}

export default function define(command: Command): void {
  command.option("--pending", "also check this config against waiting missions and recorded keys");
  command.option("--connect", "also make one small real request of each model and upstream");
  command
    .option("--json", "print JSON")
    .action(async ({ json, pending, connect }: Record<string, true | undefined>) => {
      const checks: typeof CHECKS = pending ? { ...CHECKS, pending: checkPending } : { ...CHECKS };
      exitWhenDone();
      const store = storeFlagOf(command);
      if (store !== undefined) checkedLocation(store);
      const hasConfig = configPathOf(command) !== undefined;
      const isStoreConfigured = hasConfig && store === undefined;
      const runtime = await loadConfig(command)
        .then((config) => {
          if (connect) checks.connect = checkConnections(config.upstreams);
          return createRuntime(config);
        })
        .catch((error) => (error instanceof Error ? error : new Error(String(error))));
      const examineWith = (database: Database | undefined) => {
        // Only a config's own store is made by being checked. Any other that is missing may be a typing mistake.
        const isAbsent = database !== undefined && lacksLedger(database.location) && (pending || !isStoreConfigured);
        return examine(checks, { runtime, hasConfig, ...(isAbsent ? { absent: database.location } : { database }) });
      };
      const findings = await (runtime instanceof Error
        ? store === undefined
          ? examineWith(undefined)
          : usingDatabase(store, examineWith)
        : examineWith(runtime.host.database).finally(() => runtime.close()));
      if (json) emitJson(findings);
      else
        emit(
          table(
            ["CHECK", "STATUS", ""],
            findings.map(({ check, status, message }) => [check, status, message]),
          ),
        );
      if (findings.some(({ status }) => status === "fail")) process.exitCode = 1;
    });
}
