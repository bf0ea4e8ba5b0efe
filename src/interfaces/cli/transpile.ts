import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { createJiti } from "jiti";
import * as onceover from "../../index.ts";

/**
 * jiti runs what it finds in its cache. That is in the project's node_modules if it has one, and would otherwise be in
 * the temporary folder, where other users can write.
 */
function cacheFor(path: string): boolean | string {
  if (existsSync(join(dirname(path), "node_modules"))) return true;
  try {
    return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "onceover", "jiti");
  } catch {
    // A container's user may have no home.
    return false;
  }
}

/** Imports a TypeScript module. Its "onceover" is the package that is running, wherever that is installed. */
export function transpile(path: string): Promise<{ default?: unknown }> {
  const options = { virtualModules: { onceover }, interopDefault: true, fsCache: cacheFor(path) };
  return createJiti(pathToFileURL(path).href, options).import(path);
}
