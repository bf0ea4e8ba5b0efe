import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { agent, createRuntime } from "../dist/index.js";

// Loads GitHub's OpenAPI description as an upstream, sizes the prompt and scores `apropos`. It calls no operation.
// Usage: discovery.mjs [FILE] [--prompt-to FILE] [--misses]
// With no FILE it installs @octokit/openapi (400 MB) in a temporary folder.

/** The prompt must stay under 3,000 tokens, and a token of such text has more than three characters. */
const MOST_CHARACTERS = 9000;
const LEAST_IN_TOP_FIVE = 0.8;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { "prompt-to": { type: "string" }, misses: { type: "boolean" } },
});
const { about: _, ...sets } = JSON.parse(readFileSync(new URL("github-queries.json", import.meta.url), "utf8"));
const folder = mkdtempSync(join(tmpdir(), "onceover-github-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

function install() {
  execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", folder, "@octokit/openapi"]);
  return join(folder, "node_modules/@octokit/openapi/generated/api.github.com.json");
}

const openapi = positionals[0] ?? install();
let prompt;
let askedAt;
const began = performance.now();
const rt = await createRuntime({
  store: join(folder, "store"),
  upstreams: { github: { openapi, baseURL: "http://127.0.0.1:9" } },
  agents: { triage: agent({ prompt: "Label the open issues of a repository.", tools: ["github.*"] }) },
  models: {
    scripted({ system, messages }) {
      askedAt = performance.now();
      prompt = [system, ...messages.map(({ content }) => content)].join("\n");
      return "```clojure\n(return nil)\n```";
    },
  },
});
const loadedAt = performance.now();
await rt.run("triage");
const [{ tool_count: operations }] = (await rt.eval("(tool/servers)")).value;
console.log(`${operations} operations, loaded in ${Math.round(loadedAt - began)} ms`);
console.log(`first prompt: ${prompt.length} characters, after ${Math.round(askedAt - loadedAt)} ms`);
if (flags["prompt-to"]) writeFileSync(flags["prompt-to"], prompt);
if (prompt.length > MOST_CHARACTERS) process.exitCode = 1;

for (const [set, queries] of Object.entries(sets)) {
  const ranks = [];
  for (const [query, wanted] of Object.entries(queries)) {
    if (!rt.host.grants.find(`github.${wanted}`)) throw new Error(`The description has no operation ${wanted}.`);
    const { value } = await rt.eval("(apropos data/query)", { data: { query } });
    const names = value.map((line) => line.split(" ")[0].replace("tool/github.", ""));
    ranks.push(names.indexOf(wanted) + 1 || Infinity);
    if (flags.misses && set === "tuning" && names[0] !== wanted)
      console.log(`  "${query}" ranks ${wanted} at ${ranks.at(-1)}, after ${names.slice(0, 3).join(", ")}`);
  }
  const within = (top) => ranks.filter((rank) => rank <= top).length;
  console.log(`${set}: first for ${within(1)} of ${ranks.length}, in the top five for ${within(5)}`);
  if (within(5) < LEAST_IN_TOP_FIVE * ranks.length) process.exitCode = 1;
}
await rt.close();
