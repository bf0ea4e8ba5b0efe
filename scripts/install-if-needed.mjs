import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

// So that `npm start` and `npm test` each work alone in a fresh clone.
if (!existsSync("node_modules/typescript"))
  execSync("npm ci --include=dev --ignore-scripts", { stdio: ["ignore", 2, 2] });
