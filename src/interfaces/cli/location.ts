import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { STORE_KINDS, storeOpener } from "../../ledger/stores/open.ts";
import { LEDGER_FILE } from "../../ledger/stores/store.ts";
import { CONFIG_NAMES } from "./config-names.ts";

// Where a command's config and store are, and what is said when they are not there.

export const NO_CONFIG = "There is no config here. Name one with --config, or make one with `onceover init`.";

export const storeFlagOf = (command: Command): string | undefined => command.optsWithGlobals().store;

export const configPathOf = (command: Command): string | undefined =>
  command.optsWithGlobals().config ?? CONFIG_NAMES.find((name) => existsSync(name));

export function requireConfig(command: Command): void {
  if (configPathOf(command) === undefined) throw new Error(NO_CONFIG);
}

/** A location that can never be a store is a mistake in the command, where one that is away is a `StoreError`. */
export function checkedLocation(store: string): string {
  try {
    storeOpener(store);
  } catch (error) {
    throw new Error((error as Error).message);
  }
  if (storeOpener(store).folder && statSync(store, { throwIfNoEntry: false })?.isFile())
    throw new Error(`${store} is a file. A store is ${STORE_KINDS}.`);
  return store;
}

export function lacksLedger(store: string): boolean {
  const { folder } = storeOpener(store);
  return folder !== undefined && !existsSync(join(folder, LEDGER_FILE));
}

/**
 * For a command that works on what is already stored. A mistyped or wrong folder must not pass for a ledger with no
 * doubts in it, nor be left with one. A config's own store may still be new.
 */
export function requireLedger(command: Command, store: string): string {
  if (!lacksLedger(store)) return store;
  if (storeFlagOf(command) !== undefined) throw new Error(`There is no ledger in ${store}.`);
  if (configPathOf(command) === undefined)
    throw new Error("There is no config or ledger here. Run this in your project, or give --config or --store.");
  return store;
}
