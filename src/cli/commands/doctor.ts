import { existsSync } from "node:fs";
import type { Command } from "commander";
import { messageOf } from "../../missions/invoke.ts";
import { createRuntime } from "../../runtime/runtime.ts";
import type { Check, Finding, Patient } from "../checks/check.ts";
import { checkPending } from "../checks/pending.ts";
import { checkConfig, checkModels, checkSandbox } from "../checks/setup.ts";
import { checkLedger, checkStore } from "../checks/store.ts";
import { loadConfig } from "../config.ts";
import { CONFIG_NAMES } from "../config-names.ts";
import { exitWhenDone } from "../lifetime.ts";
import { usingDatabase } from "../store.ts";
import { emit, emitJson, table } from "../terminal.ts";

/** Run in this order. A new check is a function in ../checks and a line here. */
const CHECKS: Record<string, Check> = {
  config: checkConfig,
  store: checkStore,
  ledger: checkLedger,
  models: checkModels,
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
  command.option("--json", "print JSON").action(async ({ json, pending }: { json?: boolean; pending?: boolean }) => {
    const checks = pending ? { ...CHECKS, pending: checkPending } : CHECKS;
    exitWhenDone();
    const { config, store } = command.optsWithGlobals<{ config?: string; store?: string }>();
    const hasConfig = config !== undefined || CONFIG_NAMES.some((name) => existsSync(name));
    const runtime = await loadConfig(command)
      .then(createRuntime)
      .catch((error) => (error instanceof Error ? error : new Error(String(error))));
    const findings = await (runtime instanceof Error
      ? store === undefined
        ? examine(checks, { runtime, hasConfig, database: undefined })
        : usingDatabase(store, (database) => examine(checks, { runtime, hasConfig, database }))
      : examine(checks, { runtime, hasConfig, database: runtime.host.database }).finally(() => runtime.close()));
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
