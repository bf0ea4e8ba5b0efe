import { fileURLToPath } from "node:url";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** One of the official reference servers, as an upstream. */
export const referenceServer = (name, ...args) => ({
  command: process.execPath,
  args: [path(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

export const AWKWARD_SERVER = path("./mcp-server.mjs");
