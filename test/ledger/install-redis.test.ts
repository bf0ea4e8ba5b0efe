import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import installRedis from "../support/install-redis.ts";
import { scratchFolder } from "../support/runtime.ts";

it("installs a missing redis-server and says so, or fails with the command to run", () => {
  const bin = scratchFolder();
  const brew = (script) => writeFileSync(join(bin, "brew"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const said = vi.spyOn(console, "error").mockImplementation(() => {});
  vi.stubEnv("PATH", bin);
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());

  expect(installRedis).toThrow(/need redis-server on PATH/);
  brew("exit 1");
  expect(installRedis).toThrow(/Run this, then the tests: brew install redis/);
  brew(`[ "$1" = install ] && /bin/cp "$0" ${bin}/redis-server`);
  installRedis();
  expect(said.mock.lastCall[0]).toMatch(/Installing it: brew install redis/);
});
