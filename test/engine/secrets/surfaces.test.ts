import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { expect, it, onTestFinished, vi } from "vitest";
import * as onceover from "../../../src/index.ts";
import { startConsole } from "../../../src/interfaces/console/server.ts";
import { CLI, connect } from "../../interfaces/mcp/support.ts";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";
import { CONTEXT, INPUT, SEEDS, WORKFLOW, world } from "./world.mjs";

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

/** `shows` is something that the surface must hold, so that an empty one cannot pass. */
function expectHidden(surface, shown, shows) {
  const text = typeof shown === "string" ? shown : JSON.stringify(shown);
  expect.soft(text, surface).toContain(shows);
  expect
    .soft(
      Object.keys(SEEDS).filter((name) => text.includes(SEEDS[name])),
      surface,
    )
    .toEqual([]);
}

/** A folder whose config is the world, with a charge that ends in doubt. */
function project() {
  const cwd = scratchFolder();
  const config = `import * as onceover from "onceover";
    import { world } from ${JSON.stringify(resolve("test/engine/secrets/world.mjs"))};
    export default world(onceover, { chargeFails: true });`;
  writeFileSync(join(cwd, "onceover.config.mjs"), config);
  const cli = (...args) =>
    new Promise<string>((done) =>
      execFile(process.execPath, [CLI, ...args], { cwd }, (_, out, err) => done(out + err)),
    );
  const expectCommand = (shows, ...args) =>
    Promise.all(
      [args, [...args, "--json"]].map(async (line) => expectHidden(line.join(" "), await cli(...line), shows)),
    );
  return { cwd, store: join(cwd, ".onceover"), cli, expectCommand };
}

const context = ["--context", JSON.stringify(CONTEXT)];
const given = ["--input", JSON.stringify(INPUT), ...context];

it("keeps secrets out of prompts, progress, spans, errors, worker logs and the console", async () => {
  vi.stubEnv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
  onTestFinished(() => void vi.unstubAllEnvs());
  const [requests, events, lines, store] = [[], [], [], scratchFolder()];
  const options = world(onceover, { onRequest: (request) => requests.push(request), chargeFails: true });
  const rt = await startRuntime({ ...options, store });
  const run = { context: CONTEXT, onProgress: (event) => events.push(event) };
  const { plan } = await rt.runOutcome("clerk", INPUT, { ...run, mission: "m" });
  expect(plan.writes[0].args).toMatchObject({ card: SEEDS.input, memo: `for ${SEEDS.result}` });
  const failure = await rt.run("checker", INPUT, { ...run, mission: "w" }).catch((error) => error);
  await rt.plans.approve(plan.id, { by: "ann" });
  await rt.worker({ log: (line) => lines.push(line) });
  const { rows, message } = await vi.waitFor(async () => {
    const outcome = await rt.wait("m");
    expect(outcome.status).toBe("in-doubt");
    return outcome;
  }, 20_000);

  expectHidden("prompts", requests, "logged [redacted] [redacted]");
  expectHidden("progress", events, "Refused");
  expectHidden("a thrown error", failure.message, "Refused");
  expectHidden("a doubt's message", message, rows[0].id);
  expectHidden("worker log", lines, "worker");
  const spans = exporter.getFinishedSpans().map(({ name, attributes, status }) => [name, attributes, status]);
  expectHidden("spans", spans, "Bearer [redacted]");

  const client = await onceover.createClient({ store });
  const { link, close } = await startConsole(client);
  onTestFinished(() => close().then(() => client.close()));
  const [origin, token] = link.split("/#token=");
  for (const path of ["missions/m", "missions/w", `plans/${plan.id}`, `doubts/${rows[0].id}`]) {
    const response = await fetch(`${origin}/api/${path}`, { headers: { authorization: `Bearer ${token}` } });
    expectHidden(path, await response.text(), "[redacted]");
  }
});

it("keeps secrets out of what each command prints", { timeout: 120_000 }, async () => {
  const { cli, expectCommand } = project();
  expectHidden("run", await cli("run", "clerk", "--mission", "m", ...given), "[redacted]");
  const { id } = JSON.parse(await cli("plans", "list", "--json"))[0];
  await expectCommand("[redacted]", "plans", "show", id);
  await expectCommand(id, "plans", "list");
  await expectCommand("[redacted]", "plans", "apply", id);
  const row = JSON.parse(await cli("ledger", "list", "--state", "in-doubt", "--json"))[0];
  await expectCommand("[redacted]", "ledger", "show", row.id);
  await expectCommand("[redacted]", "ledger", "list");
  await expectCommand("[redacted]", "missions", "show", "m");
  await expectCommand("clerk", "missions", "list");
  await expectCommand("[redacted]", "missions", "fork", "m", "--turn", "2");
  await expectCommand("Refused", "run", "checker", ...given);
  await expectCommand("[redacted]", "run", "clerk", "--candidates", "2", "--dry-run", ...given);
  await expectCommand("[redacted]", "eval", "(tool/charge {:memo (:id (tool/customer {}))})", ...context);
  await cli("eval", `(when false (tool/check {:pin "${SEEDS.argument}"}))`, "--mission", "unreached");
  await expectCommand("[redacted]", "missions", "show", "unreached");
});

it("keeps secrets out of a batch's notes and results", async () => {
  const { cwd, cli } = project();
  writeFileSync(join(cwd, "rows.jsonl"), JSON.stringify(INPUT));
  expectHidden("batch", await cli("batch", "checker", "rows.jsonl", ...context), "Refused");
});

it("keeps secrets from an MCP client's model, and out of the question to its user", async () => {
  const { cwd } = project();
  const args = [CLI, "mcp", ...context];
  const transport = new StdioClientTransport({ command: process.execPath, args, cwd, stderr: "ignore" });
  const { text, questions } = await connect(transport, { answers: [{ action: "cancel" }] });
  expectHidden("a value", await text("eval", { program: "[(tool/whoami {}) (tool/customer {})]" }), "Bearer");
  expectHidden("an error", await text("eval", { program: WORKFLOW.replace("data/card", "1") }), "Refused");
  expectHidden("an agent's plan", await text("clerk", INPUT), "planned");
  expectHidden("the question", questions, "for [redacted]");
});

it("keeps secrets out of a corpus file", async () => {
  const [rt, folder] = [await startRuntime(world(onceover)), scratchFolder()];
  await rt.runOutcome("checker", INPUT, { mission: "m", context: CONTEXT });
  await rt.corpus.add(folder, { mission: "m" });
  expectHidden("corpus", readFileSync(join(folder, readdirSync(folder)[0]), "utf8"), "redacted-");
});

it("withholds the input of a client's mission until a host has said which fields are secret", async () => {
  const { store, cli, expectCommand } = project();
  const client = await onceover.createClient({ store });
  onTestFinished(() => client.close());
  await client.submit("checker", INPUT, { mission: "m", context: CONTEXT });
  await expectCommand("queued", "missions", "show", "m");
  await cli("run", "checker", "--mission", "m", ...given);
  expectHidden("once taken", await cli("missions", "show", "m", "--json"), "Please use [redacted]");
});
