import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/browser/*.browser.ts"],
    globalSetup: ["test/support/install-redis.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
