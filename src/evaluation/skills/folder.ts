import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../../data/canonical.ts";

export const DEFAULT_SKILLS = "skills";

const SUFFIX = ".skill.clj";

/** A Lisp name may hold what a file's may not, and may differ from another only in case. */
const escaped = (name: string): string =>
  name.replace(/[^a-z0-9-]/g, (character) => `_${character.charCodeAt(0).toString(16)}_`);

const LONGEST_TENANT = 100;

/** A tenant's skill has the tenant in its file's name, so that two tenants can each have a skill of one name. */
export function skillFile(folder: string, name: string, tenant?: string): string {
  const owner =
    tenant === undefined ? [] : [escaped(tenant).length > LONGEST_TENANT ? digest(tenant) : escaped(tenant)];
  return join(folder, [escaped(name), ...owner].join(".") + SUFFIX);
}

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
