import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { referenceServer } from "../support/upstreams.ts";
import { ROOT } from "./pages.ts";

/** Stands in for every host that a page names: an MCP server with no tools at /mcp, and nothing anywhere else. */
async function startStandIn() {
  const server = createServer(async (request, response) => {
    if (request.url !== "/mcp" || request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
    if (id === undefined) return response.writeHead(202).end();
    const serverInfo = { name: "stand-in", version: "1" };
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
      "tools/list": { tools: [] },
    }[method];
    const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { origin: `http://127.0.0.1:${server.address().port}`, stop: () => server.close() };
}

/** A scratch project that has the built package installed, and whose code is given no address but the stand-in's. */
export async function startProject() {
  const root = mkdtempSync(join(tmpdir(), "onceover-docs-"));
  mkdirSync(join(root, "node_modules"));
  for (const name of readdirSync(`${ROOT}node_modules`).filter((name) => !/^(\.|onceover$)/.test(name)))
    symlinkSync(`${ROOT}node_modules/${name}`, join(root, "node_modules", name));
  symlinkSync(ROOT, join(root, "node_modules/onceover"));
  writeFileSync(join(root, "package.json"), '{"type": "module"}');
  const { origin, stop } = await startStandIn();
  // No key of the developer's is passed on, and a provider that needs none is the stand-in.
  const env = { PATH: process.env.PATH, OLLAMA_BASE_URL: origin };

  function offline(code) {
    const local = code
      .replace(/https:\/\/\w+\.example/g, origin)
      .replace(/"npx", args: \["-y", "@modelcontextprotocol\/server-(\w+)"/g, (_, name) => {
        const { command, args } = referenceServer(name);
        return `${JSON.stringify(command)}, args: [${JSON.stringify(args[0])}`;
      });
    const [remote] = /"npx"|["'`][a-z+]+:\/\/[^"'`]*/.exec(local.replaceAll(origin, "")) ?? [];
    if (remote) throw new Error(`There is no stand-in for ${remote}.`);
    return local;
  }

  return {
    root,
    /** Makes a folder that holds these files, and gives its path. */
    folder(name, files) {
      const folder = join(root, name.replace(/\W/g, "-"));
      mkdirSync(folder, { recursive: true });
      for (const [file, code] of Object.entries(files)) writeFileSync(join(folder, file), offline(code));
      return folder;
    },
    node: (cwd, ...args) =>
      new Promise((ended) => {
        execFile(process.execPath, args, { cwd, env }, (error, stdout, stderr) =>
          ended({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
        );
      }),
    stop() {
      stop();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
