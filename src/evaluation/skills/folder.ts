import { readdir } from "node:fs/promises";
import { join } from "node:path";

export const DEFAULT_SKILLS = "skills";

const SUFFIX = ".skill.clj";

/** A Lisp name may hold what a file's may not, and may differ from another only in case. */
export const skillFile = (folder: string, name: string): string =>
  join(folder, name.replace(/[^a-z0-9-]/g, (character) => `_${character.charCodeAt(0).toString(16)}_`) + SUFFIX);

/** The files are what is in force, so that a skill reaches production as any other code does. */
export async function skillFiles(folder = DEFAULT_SKILLS): Promise<string[]> {
  if (typeof folder !== "string") throw new TypeError("skills is the path of a folder.");
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT" || error.code === "ENOTDIR") return [];
    throw error;
  });
  return names
    .filter((name) => name.endsWith(SUFFIX) && !name.startsWith("."))
    .sort()
    .map((name) => join(folder, name));
}
