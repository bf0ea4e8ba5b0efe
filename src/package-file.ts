import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const KEEP_EXTERNAL =
  'Install it beside the bundle and keep it external: --external:onceover for esbuild, or serverExternalPackages: ["onceover"] for Next.js.';

/** The package finds itself by its own name, since its build moves this module. An application's bundler may not. */
function manifest(): string {
  try {
    const found = createRequire(import.meta.url).resolve("onceover/package.json");
    if (fileURLToPath(import.meta.url).startsWith(dirname(found) + sep)) return found;
  } catch {
    // A CommonJS bundle has no `import.meta`, and a bundle that was deployed alone has no package to find.
  }
  throw new Error(`Onceover was compiled into a bundle, where its sandbox and stores cannot work. ${KEEP_EXTERNAL}`);
}

/** A file that ships with the package. */
export const packageFile = (path: string): URL => new URL(path, pathToFileURL(manifest()));

export const packageVersion = (): string => JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;

/** Throws unless these files of the package are there. A tool that prunes a deployment drops what no module imports. */
export function requirePackageFiles(paths: readonly string[]): void {
  const root = packageFile(".");
  const missing = paths.find((path) => !existsSync(new URL(path, root)));
  if (missing === undefined) return;
  throw new Error(
    `Onceover's ${missing} is missing from ${fileURLToPath(root)}. Deploy the whole package with its dependencies.`,
  );
}
