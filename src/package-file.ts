import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** A file that ships with the package, which finds itself by its own name wherever this module was bundled to. */
export const packageFile = (path: string): URL =>
  new URL(path, pathToFileURL(createRequire(import.meta.url).resolve("onceover/package.json")));

export const packageVersion = (): string => JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;
