import { execFile } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startRedis } from "../support/redis.mjs";
import { counted, scratchFolder, startRuntime } from "../support/runtime.ts";

const MAIN = new URL("../../dist/cli/main.js", import.meta.url).pathname;

const onceover = (cwd, ...args) =>
  new Promise((resolve) =>
    execFile(process.execPath, [MAIN, ...args], { cwd, env: { PATH: process.env.PATH } }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );

it("takes an operator from a doubt to a pruned mission with only --store, and shows no secret", async () => {
  const [cwd, store] = [scratchFolder(), scratchFolder()];
  writeFileSync(join(cwd, "onceover.config.mjs"), 'throw new Error("It must not be loaded.");');
  const pay = counted({
    secret: ["card"],
    once: { key: ({ card }) => card },
    run: ({ card }) => Promise.reject(new Error(`lost ${card}`)),
  });
  const rt = await startRuntime({ tools: { pay }, store });
  const run = () => rt.eval('(tool/pay {:card "4111-1111" :note "\\u001b[2J"})', { mission: "m", context: "TOKEN" });
  const { rows, message } = await run();
  const cli = (...args) => onceover(cwd, ...args, "--store", store);

  const views = await Promise.all([
    cli("ledger", "list", "--state", "in-doubt"),
    cli("ledger", "show", rows[0].id, "--json"),
    cli("missions", "show", "m"),
    cli("missions", "show", "m", "--json"),
  ]);
  for (const { code, stdout, stderr } of views) {
    expect([code, stdout]).toEqual([0, expect.stringContaining("[redacted]")]);
    for (const hidden of ["4111-1111", "TOKEN", "\x1b"]) expect(stdout + stderr).not.toContain(hidden);
  }

  const advised = /`onceover (ledger resolve \S+ --done .*?)`/
    .exec(message)[1]
    .replace("RESULT_JSON", "9007199254740993");
  expect((await onceover(cwd, ...advised.split(" "))).code).toBe(0);
  expect([(await run()).value, pay.calls.length]).toEqual([9007199254740993n, 1]);
  expect(JSON.parse((await cli("ledger", "release", rows[0].id, "--json")).stdout).state).toBe("released");
  await rt.eval("(inc nil)", { mission: "failed" });
  expect((await cli("missions", "cancel", "failed")).stdout).toBe("cancelled\n");
  expect((await cli("missions", "prune")).stderr).toMatch(/--older-than 30d, or --mission/);
  expect(JSON.parse((await cli("missions", "prune", "--older-than", "0s", "--json")).stdout).missions).toBe(2);
  expect((await cli("missions", "list", "--limit", "1")).stdout).toMatch(/\nm +returned, pruned/);
});

it("does not take a mistyped folder for an empty ledger", async () => {
  const cwd = scratchFolder();
  expect(await onceover(cwd, "ledger", "list", "--store", "typo")).toMatchObject({
    code: 2,
    stderr: "error: There is no ledger in typo.\n",
  });
  expect(existsSync(join(cwd, "typo"))).toBe(false);
});

it("has a doctor who passes a sound store, and names an unsafe Redis and a missing key", async () => {
  const [sound, sick, redis] = [scratchFolder(), scratchFolder(), await startRedis(["--appendonly", "no"])];
  onTestFinished(redis.stop);
  const config = { store: redis.url, models: { main: "anthropic:claude-haiku-4-5" } };
  writeFileSync(join(sick, "onceover.config.mjs"), `export default ${JSON.stringify(config)};`);
  writeFileSync(join(sound, "onceover.config.mjs"), "export default {};");
  const [passed, failed] = await Promise.all([onceover(sound, "doctor"), onceover(sick, "doctor", "--json")]);
  expect([passed.code, passed.stdout, failed.code]).toEqual([0, expect.stringMatching(/store +ok/), 1]);
  expect(JSON.parse(failed.stdout).filter(({ status }) => status === "fail")).toEqual([
    { check: "store", status: "fail", message: expect.stringContaining("appendonly yes") },
    { check: "models", status: "fail", message: expect.stringContaining("ANTHROPIC_API_KEY") },
  ]);
});
