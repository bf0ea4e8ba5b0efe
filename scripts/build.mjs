import { execFileSync } from "node:child_process";
import { cpSync, statSync } from "node:fs";

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
// Scripts and preludes are read at run time, from beside the code that uses them.
cpSync("src", "dist", { recursive: true, filter: (path) => statSync(path).isDirectory() || /\.(lua|clj)$/.test(path) });
