import { expect, it } from "vitest";
import { bytesOf } from "../../../src/models/model.ts";
import { fitted } from "../../../src/models/prompts/transcript.ts";

const message = (content, index = 0) => ({ role: index % 2 ? "assistant" : "user", content });

it("measures a transcript as it grows, is cut back and goes another way", () => {
  const [a, b, c] = ["a", "é", "😀"].map(message);
  const sizes = [[a], [a, b, c], [a, b], [a, c, c], [a, b, c], []].map((messages) =>
    bytesOf({ system: "s", messages }),
  );
  expect(sizes).toEqual([2, 8, 4, 10, 8, 1]);
});

it.each([
  [1000, 0, "012345678"],
  [200, 0, "0345678"],
  [200, 2, "0125678"],
  [150, 4, "03478"],
  [1, 8, "078"],
])("fits %i tokens, with the task at %i, as %s", (maxInputTokens, task, kept) => {
  const messages = [..."012345678"].map((digit, index) => message(digit.repeat(100), index));
  const prompt = fitted({ system: "", messages }, { maxInputTokens }, { task, writesMade: () => "" });
  expect(prompt.messages.map(({ content }) => content[0]).join("")).toBe(kept);
});
