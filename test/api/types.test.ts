import { expect, it } from "vitest";
import { tsc } from "../support/tsc.ts";

// The fixtures import "onceover", which is the built package. `npm run check:package` also tries TypeScript 5 on them.

const BUNDLER = ["--module", "esnext", "--moduleResolution", "bundler", "--exactOptionalPropertyTypes", "false"];

it.each([
  ["under nodenext", "consumer", []],
  ["under a bundler", "consumer", BUNDLER],
  ["with a registered context", "consumer/registered", []],
])("compiles what is right and refuses what is wrong, %s", async (_, project, flags) => {
  expect(await tsc("-p", `test/fixtures/${project}`, ...flags)).toBe("");
});
