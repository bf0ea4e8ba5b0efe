import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import type { RuntimeOptions } from "../../api/options.ts";
import { createRuntime, type Runtime } from "../../api/runtime.ts";
import { DEFAULT_SKILLS } from "../../evaluation/skills/folder.ts";
import { DEFAULT_STORE, STORE_KINDS, storeOpener } from "../../ledger/stores/open.ts";
import type { PreludeSpec } from "../../tools/preludes/prelude.ts";
import { locatedIn } from "../../tools/upstreams/options.ts";
import { exitWhenDone, onStopSignal } from "./lifetime.ts";
import { checkedLocation, configPathOf, requireLedger } from "./location.ts";
import { tell } from "./terminal.ts";

const STOPPING =
  "Stopping once the writes in flight have settled. A second signal stops at once, and leaves them in doubt.";

const transpile = async (path: string): Promise<{ default?: unknown }> =>
  (await import("./transpile.ts")).transpile(path);

async function importModule(path: string): Promise<{ default?: unknown }> {
  if (!path.endsWith(".mjs")) return transpile(path);
  return import(pathToFileURL(path).href).catch((error: NodeJS.ErrnoException) => {
    // Imports are resolved before anything runs, so nothing runs twice.
    if (error?.code === "ERR_MODULE_NOT_FOUND" && error.message.includes("'onceover'")) return transpile(path);
    throw error;
  });
}

async function importConfig(path: string): Promise<RuntimeOptions> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`There is no config file at ${path}.`);
  let options: unknown;
  try {
    const module = await importModule(path);
    options = Object.hasOwn(module, "default") || !("__esModule" in module) ? await module.default : undefined;
  } catch (error) {
    const message = String(error instanceof Error ? error.message : error).replace(/\nRequire stack:.*/s, "");
    throw new Error(`${path} cannot be loaded: ${message.replace(/\s*\n\s*/g, " ")}`, { cause: error });
  }
  if (typeof options !== "object" || options === null)
    throw new Error(`${path} must default-export the options of createRuntime.`);
  return options;
}

/** `--model provider:id` needs no alias. The alias that was the default by being the only one stays the default. */
function withModel(options: RuntimeOptions, model: string | undefined): RuntimeOptions {
  const { models = {} } = options;
  if (!model?.includes(":") || Object.hasOwn(models, model)) return options;
  const aliases = Object.keys(models);
  const defaultModel = options.defaultModel ?? (aliases.length === 1 ? aliases[0] : model);
  return { ...options, defaultModel, models: { ...models, [model]: model } };
}

/**
 * The config, with `--store` and `--model` applied. A folder in it is taken from where the config is, not from where
 * the command ran.
 */
export async function loadConfig(command: Command): Promise<RuntimeOptions> {
  const flags = command.optsWithGlobals<{ store?: string; model?: string }>();
  const path = configPathOf(command);
  const options = withModel(path === undefined ? {} : await importConfig(resolve(path)), flags.model);
  const { store = DEFAULT_STORE } = options;
  if (typeof store !== "string") throw new Error(`The store in ${path} must be ${STORE_KINDS}.`);
  // Once it is resolved as a path, a mistyped address would pass for a folder.
  if (flags.store === undefined) checkedLocation(store);
  const beside = (spec: PreludeSpec): PreludeSpec =>
    typeof spec === "string" ? resolve(dirname(path ?? "."), spec) : spec;
  const preludes = Array.isArray(options.preludes) ? options.preludes.map(beside) : options.preludes;
  return {
    ...options,
    preludes,
    skills: resolve(dirname(path ?? "."), options.skills ?? DEFAULT_SKILLS),
    upstreams: options.upstreams && locatedIn(resolve(dirname(path ?? ".")), options.upstreams),
    store: checkedLocation(flags.store ?? (storeOpener(store).folder ? resolve(dirname(path ?? "."), store) : store)),
  };
}

/** The config of a command that needs tools or models for what is already stored. */
export async function loadStoredConfig(command: Command): Promise<RuntimeOptions> {
  const config = await loadConfig(command);
  requireLedger(command, config.store as string);
  return config;
}

/**
 * Runs `use` with a runtime made from a command's config, or from one already loaded. SIGINT and SIGTERM abort
 * `signal` and close the runtime, which lets the writes in flight settle.
 */
export async function withRuntime<T>(
  from: Command | RuntimeOptions,
  use: (runtime: Runtime, signal: AbortSignal) => Promise<T>,
  { quiet = false } = {},
): Promise<T> {
  exitWhenDone();
  const runtime = await createRuntime("optsWithGlobals" in from ? await loadConfig(from) : from);
  const stop = new AbortController();
  let closing: Promise<void> | undefined;
  const forget = onStopSignal(() => {
    if (!quiet) tell(STOPPING);
    stop.abort();
    closing = runtime.close();
  });
  try {
    return await use(runtime, stop.signal);
  } finally {
    await (closing ?? runtime.close());
    forget();
  }
}

export const withStoredRuntime = async <T>(command: Command, use: (runtime: Runtime) => Promise<T>): Promise<T> =>
  withRuntime(await loadStoredConfig(command), use);
