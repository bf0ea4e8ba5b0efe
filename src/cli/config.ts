import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import { DEFAULT_STORE, isRedisUrl } from "../ledger/stores/open.ts";
import type { RuntimeOptions } from "../runtime/options.ts";
import { createRuntime, type Runtime } from "../runtime/runtime.ts";

const CONFIG_NAMES = ["onceover.config.ts", "onceover.config.mjs"];

async function importConfig(path: string): Promise<RuntimeOptions> {
  if (!existsSync(path)) throw new Error(`There is no config file at ${path}.`);
  const url = pathToFileURL(path).href;
  const module = /\.[cm]?ts$/.test(path)
    ? await (await import("jiti")).createJiti(url).import(path)
    : await import(url);
  const options = await module.default;
  if (typeof options !== "object" || options === null)
    throw new Error(`${path} must default-export the options of createRuntime.`);
  return options;
}

/** The config, with `--store` applied. A folder in it is taken from where the config is, not from where the command ran. */
export async function loadConfig(command: Command): Promise<RuntimeOptions> {
  const flags = command.optsWithGlobals<{ config?: string; store?: string }>();
  const path = flags.config ?? CONFIG_NAMES.find((name) => existsSync(name));
  const options = path === undefined ? {} : await importConfig(resolve(path));
  const { store = DEFAULT_STORE } = options;
  return { ...options, store: flags.store ?? (isRedisUrl(store) ? store : resolve(dirname(path ?? "."), store)) };
}

export async function withRuntime<T>(command: Command, use: (runtime: Runtime) => Promise<T>): Promise<T> {
  const runtime = await createRuntime(await loadConfig(command));
  try {
    return await use(runtime);
  } finally {
    await runtime.close();
  }
}
