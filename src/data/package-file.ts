import { readFileSync } from "node:fs";

/** A file that ships with the package. This module is two folders down, in `src` and in `dist` alike. */
export const packageFile = (path: string): URL => new URL(`../../${path}`, import.meta.url);

export const packageVersion = (): string => JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;
