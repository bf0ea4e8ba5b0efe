import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";

// The build keeps V8's bytecode for a bundle beside it. Nothing is written or looked for anywhere else, so whoever can
// change the cache could as well change the bundle. Without a cache that fits, the bundle is compiled as usual.
// It takes a sixth off a whole command.

const compile = (filename: string, source: Buffer, cachedData?: Buffer): Script =>
  new Script(`(function (module, require, __filename) {${source}\n})`, { filename, cachedData });

const cacheOf = (bundle: string): string => `${bundle}.${process.version}-${process.platform}-${process.arch}.cache`;

/** V8 checks only the length of the source, so a cache starts with the source that it was made from. */
function bytecodeOf(bundle: string, source: Buffer): Buffer | undefined {
  try {
    const cache = readFileSync(cacheOf(bundle));
    return source.equals(cache.subarray(0, source.length)) ? cache.subarray(source.length) : undefined;
  } catch {
    return undefined;
  }
}

/** Runs a CommonJS bundle. */
export function loadBundle(filename: string): { exports: unknown; isCached: boolean } {
  const source = readFileSync(filename);
  const script = compile(filename, source, bytecodeOf(filename, source));
  const module = { exports: {} };
  script.runInThisContext()(module, createRequire(filename), filename);
  return { exports: module.exports, isCached: script.cachedDataRejected === false };
}

/** For a process of its own, which has the flags of the one that will load the bundle. */
export async function writeCache(filename: string): Promise<void> {
  const { setFlagsFromString } = await import("node:v8");
  const source = readFileSync(filename);
  // V8 would compile a function only when it is first called. It refuses a cache that was saved under other flags.
  setFlagsFromString("--no-lazy");
  const script = compile(filename, source);
  setFlagsFromString("--lazy");
  writeFileSync(cacheOf(filename), Buffer.concat([source, script.createCachedData()]));
}
