import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { importMcpServers } from "../../../src/interfaces/cli/mcp-import.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { referenceServer } from "../../support/upstreams.ts";
import { CLI } from "./support.ts";

const reference = (name) => `$\{${name}}`;

it("copies no secret from an environment, a header, an argument or a URL", () => {
  const { config, upstreams, variables, skipped } = importMcpServers({
    mcpServers: {
      "my db": {
        command: "npx",
        args: ["-y", "@scope/server-postgres@1.2", "postgres://ann:hunter2@db/shop", "/srv/data"],
      },
      pay: {
        command: "pay",
        args: ["--api-key", "hunter2", "--token=hunter2", "-e", "A=hunter2"],
        env: { K: "hunter2" },
      },
      crm: {
        url: "https://crm.example/mcp",
        headers: { Authorization: `Bearer ${reference("CRM")}`, "X-K": "hunter2" },
      },
      zap: { url: "https://zap.example/s/hunter2aB3dE6gH9jK2mN/mcp" },
      "2nd": { url: "https://two.example/mcp?k=hunter2" },
      old: { type: "sse", url: "https://old.example/sse" },
      off: { command: "x", disabled: true },
      self: { command: "npx", args: ["onceover", "mcp"] },
    },
  });
  expect(config).not.toContain("hunter2");
  expect(config).toContain('args: ["-y", "@scope/server-postgres@1.2", env("MY_DB_ARG_3"), "/srv/data"]');
  expect(config).toContain('Authorization: "Bearer " + env("CRM")');
  expect([upstreams, variables.size, skipped.length]).toEqual([["my-db", "pay", "crm", "zap", "mcp2nd"], 9, 3]);
  expect(() => importMcpServers({ other: {} })).toThrow("no mcpServers");
});

it("makes a config that runs, once its variables are set", async () => {
  const cwd = scratchFolder();
  const { command, args } = referenceServer("everything");
  const server = { command, args: [reference("SERVER")], env: { API_KEY: 'hunter"2' } };
  writeFileSync(join(cwd, "mcp.json"), `\ufeff${JSON.stringify({ mcpServers: { every: server } })}\r\n`);
  const cli = (env, ...words) => promisify(execFile)(process.execPath, [CLI, ...words], { cwd, env });
  expect((await cli({}, "init", "--from-mcp", "mcp.json")).stderr).toContain("EVERY_API_KEY  (env.API_KEY of every)");
  expect(readFileSync(join(cwd, "onceover.config.ts"), "utf8")).not.toContain("hunter");
  const list = ["eval", "(map :name (tool/servers))"];
  await expect(cli({ SERVER: args[0] }, ...list)).rejects.toThrow("Set the environment variable EVERY_API_KEY");
  expect((await cli({ SERVER: args[0], EVERY_API_KEY: "x" }, ...list)).stdout).toBe('["every"]\n');
});
