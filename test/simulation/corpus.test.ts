import { expect, it } from "vitest";
import * as library from "../../src/index.ts";
import { compareSimulated } from "./corpus.mjs";

const MISSIONS = Number(process.env.CORPUS_MISSIONS ?? 30);

it("passes a simulated mission's own model, and no changed program that makes other writes", async () => {
  const report = await compareSimulated(library, MISSIONS);
  expect(report).toMatchObject({ recorded: MISSIONS, ownNotPassed: [], changedButPassed: [] });
  expect(report.changed).toBeGreaterThan(MISSIONS);
});
