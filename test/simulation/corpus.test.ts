import { expect, it } from "vitest";
import * as library from "../../src/index.ts";
import { compareSimulated } from "./corpus.mjs";

const MISSIONS = Number(process.env.CORPUS_MISSIONS ?? 30);

it("passes a simulated mission's own model, and no changed program that makes other writes", async () => {
  const report = await compareSimulated(library, MISSIONS);
  expect(report).toMatchObject({ recorded: MISSIONS, ownNotPassed: [], changedButPassed: [] });
  expect(report.changed).toBeGreaterThan(MISSIONS);
});

it.each([136, 210])("passes a mission whose retry made an undone saga again (seed %i)", async (seed) => {
  expect(await compareSimulated(library, 1, seed)).toMatchObject({ ownNotPassed: [], changedButPassed: [] });
});
