import { expect, it } from "vitest";
import refunds from "../../../examples/refunds/onceover.config.ts";
import skills from "../../../examples/skills/onceover.config.ts";
import { assertCorpusReplays } from "../../../src/index.ts";

// When an example changes, record it again with: npm run corpus:examples

it.each([
  ["refunds", refunds, 1],
  ["skills", skills, 3],
])("replays the corpus of the %s example", async (name, config, count) => {
  const { missions } = await assertCorpusReplays(new URL(`../../fixtures/corpus/${name}`, import.meta.url), config);
  expect(missions).toHaveLength(count);
});
