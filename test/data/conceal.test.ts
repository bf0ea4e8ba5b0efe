import { expect, it } from "vitest";
import { conceal } from "../../src/data/conceal.ts";

it("hides a secret field, and its value wherever a text quotes it", () => {
  const value = {
    calls: [{ card_no: "4111" }, { "card-no": "4111-22" }, { card_no: { pin: 9876, word: 'a"b' } }],
    program: '(pay "4111-22" "4111" 9876 "a\\"b" 411)',
  };
  expect(conceal(value, ["card-no"])).toEqual({
    calls: [{ card_no: "[redacted]" }, { "card-no": "[redacted]" }, { card_no: "[redacted]" }],
    program: '(pay "[redacted]" "[redacted]" [redacted] "[redacted]" 411)',
  });
});
