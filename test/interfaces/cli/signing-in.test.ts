import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { importMcpServers } from "../../../src/interfaces/cli/mcp-import.ts";
import { json as reply, startProvider, WIRES } from "../../models/loopback.ts";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";
import { referenceServer } from "../../support/upstreams.ts";
import { json, mcpServer, said, serve } from "../../tools/upstreams/service.ts";
import { CLI } from "../mcp/support.ts";

function project(config) {
  const cwd = scratchFolder();
  const put = (name, text) => writeFileSync(join(cwd, name), text);
  if (config) put("onceover.config.mjs", `export default ${JSON.stringify(config)}`);
  const cli = (...words) => promisify(execFile)(process.execPath, [CLI, ...words], { cwd }).catch((error) => error);
  return { cwd, put, cli };
}

/** An authorisation server that checks PKCE, and takes each refresh token once. */
async function authority() {
  const state = { issued: 0, valid: undefined, challenge: undefined };
  const { url } = await serve((request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const form = new URLSearchParams(request.body);
    if (pathname === "/register") return json(response, 201, { ...JSON.parse(request.body), client_id: "c" });
    if (pathname === "/authorize") {
      state.challenge = searchParams.get("code_challenge");
      const location = `${searchParams.get("redirect_uri")}?code=k&state=${searchParams.get("state")}`;
      return response.writeHead(302, { location }).end();
    }
    if (pathname !== "/token") {
      const endpoints = { authorization_endpoint: `${url}/authorize`, token_endpoint: `${url}/token` };
      const about = { issuer: url, registration_endpoint: `${url}/register`, response_types_supported: ["code"] };
      return json(response, 200, { ...about, ...endpoints, code_challenge_methods_supported: ["S256"] });
    }
    const proof = createHash("sha256")
      .update(String(form.get("code_verifier")))
      .digest("base64url");
    if (proof !== state.challenge && form.get("refresh_token") !== `r${state.issued}`)
      return json(response, 400, { error: "invalid_grant" });
    state.valid = `a${++state.issued}`;
    json(response, 200, { token_type: "Bearer", access_token: state.valid, refresh_token: `r${state.issued}` });
  });
  return Object.assign(state, { url });
}

it("signs in to an MCP server, refreshes its token once for many calls, and declines when that fails", async () => {
  const issuer = await authority();
  function gate({ url: path, headers }, response) {
    if (path === "/about") return json(response, 200, { resource: url, authorization_servers: [issuer.url] });
    const challenge = { "www-authenticate": `Bearer resource_metadata="${url}/about"` };
    return headers.authorization !== `Bearer ${issuer.valid}` && response.writeHead(401, challenge).end();
  }
  const { url, calls } = await mcpServer({ pay: (answer) => answer(said("paid")) }, { gate });
  const file = join(scratchFolder(), "login.json");
  const upstreams = { bank: { url, approval: false, oauth: { file } } };
  await expect(startRuntime({ upstreams })).rejects.toThrow("onceover login bank");

  const login = spawn(process.execPath, [CLI, "login", "bank"], { cwd: project({ upstreams }).cwd });
  onTestFinished(() => void login.kill());
  const exited = once(login, "exit");
  const page = new URL(/http\S+/.exec(String(await once(login.stderr, "data")))[0]);
  expect((await fetch(`${page.searchParams.get("redirect_uri")}?code=other&state=other`)).status).toBe(404);
  await fetch(page);
  expect([(await exited)[0], statSync(file).mode & 0o777]).toEqual([0, 0o600]);

  const rt = await startRuntime({ upstreams });
  const pay = () => rt.eval("(tool/bank.pay {})");
  issuer.valid = "expired";
  expect((await Promise.all([pay(), pay(), pay()])).map(({ value }) => value)).toEqual(["paid", "paid", "paid"]);
  expect([issuer.issued, readFileSync(file, "utf8")]).toEqual([2, expect.stringContaining('"r2"')]);
  Object.assign(issuer, { valid: "revoked", issued: 9 });
  expect((await pay()).error).toMatchObject({
    reason: "declined",
    message: expect.stringContaining("onceover login bank"),
  });
  expect(calls).toHaveLength(3);
});

it("imports a commented file with its filters, defaults and env file, and runs it with --env-file", async () => {
  const { put, cli } = project();
  const server = {
    ...referenceServer("everything"),
    env: { LEVEL: "$\u007bLEVEL:-info}", WHO: "$WHO" },
    envFile: "server.env",
    includeTools: ["get-env", "echo"],
    excludeTools: ["echo"],
    timeout: 5,
  };
  put("mcp.json", `\ufeff{\r\n // Ours.\r\n "mcp": { "servers": { "all": ${JSON.stringify(server)}, }, }, /* end */ }`);
  put("server.env", "\ufeffOWN=yes\r\n");
  put("host.env", 'WHO="Ann Lee"\n');
  expect((await cli("init", "--from-mcp", "mcp.json")).stderr).toContain("Left out timeout of all.");
  const run = async (...words) => JSON.parse((await cli("--env-file", "host.env", ...words, "--json")).stdout);
  const { plan } = await run("eval", "[(:tool_count (first (tool/servers))) (tool/all.get-env)]");
  expect((await run("plans", "apply", plan.id)).value).toMatchObject([
    1,
    { LEVEL: "info", WHO: "Ann Lee", OWN: "yes" },
  ]);
});

it("reads other clients' lists, and names a secret default and a wider filter as left out", () => {
  const env = { API_KEY: "$\u007bKEY:-hunter2}" };
  const files = [
    { context_servers: { s: { command: { path: "run", args: ["x"], env } } }, excludeTools: ["t"] },
    { mcp: { s: { type: "local", command: ["run", "x"], environment: env } }, excludeTools: ["t"] },
    { projects: { "/p": { mcpServers: { s: { command: "run", args: ["x"], env } } } }, excludeTools: ["t"] },
  ];
  for (const { config, leftOut } of files.map(importMcpServers)) {
    expect(config).toMatch(/command: "run",\s+args: \["x"\],\s+env: \{ API_KEY: env\("KEY"\) \}/);
    expect(leftOut).toEqual([expect.stringContaining("the default of KEY"), "the file's own excludeTools"]);
  }
});

it("has doctor ask each model and service once, and only with --connect", async () => {
  const good = await startProvider(reply(200, WIRES.openai.reply("", "length")));
  const bad = await startProvider(reply(401, {}));
  const shop = await serve((_, response) => json(response, 403, {}));
  const paths = { "/a": { post: {} }, "/b/{id}": { get: {} }, "/c": { get: {} } };
  const { cli } = project({
    models: { good: { model: "ollama:m", baseURL: good.baseURL }, bad: { model: "ollama:m", baseURL: bad.baseURL } },
    upstreams: {
      shop: { openapi: { openapi: "3.0.3", paths }, baseURL: shop.url },
      crm: { url: (await serve((_, r) => r.writeHead(503).end())).url },
    },
  });
  const findings = async (name, ...flags) =>
    JSON.parse((await cli("doctor", "--json", ...flags)).stdout).flatMap(({ check, status }) =>
      check === name ? status : [],
    );
  expect(await findings("upstreams")).toEqual(["ok", "fail"]);
  expect(await findings("connect", "--connect")).toEqual(["ok", "fail", "fail"]);
  expect([good.requests.length, bad.requests.length, shop.seen.map(({ url }) => url)]).toEqual([1, 1, ["/c"]]);
});
