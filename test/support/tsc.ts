import { execFile } from "node:child_process";

/** What the compiler has to say, which is nothing if all is well. */
export const tsc = (...args) =>
  new Promise((ended) => {
    execFile(process.execPath, ["node_modules/typescript/bin/tsc", ...args], (error, stdout) =>
      ended(stdout || (error?.message ?? "")),
    );
  });
