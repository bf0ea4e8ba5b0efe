import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

// So that `npm start` and `npm test` each work alone, in a fresh clone or after a pull that added a dependency.
const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const needed = Object.keys({ ...dependencies, ...devDependencies });
if (needed.some((name) => !existsSync(`node_modules/${name}/package.json`)))
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { stdio: ["ignore", 2, 2] });
