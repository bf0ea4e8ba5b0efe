import { expect, it } from "vitest";
import { Concealer } from "../../src/data/conceal.ts";
import { isRedactionOf } from "../../src/data/redact.ts";

it.each([
  ["card [redacted] of [redacted].", "card 4111 of Ann.", true],
  ["no secret", "no secret", true],
  ["no secret", "no secrets", false],
  ["card [redacted] of [redacted].", "card 4111 for Ann.", false],
  ["card [redacted] ends 11", "card 4111 ends 01", false],
  ["a[redacted]a", "a", false],
])("tells whether %j is %j with its secrets hidden", (hidden, text, expected) => {
  expect(isRedactionOf(hidden, text)).toBe(expected);
});

it("hides a secret field, and its value wherever a text quotes it", () => {
  const value = {
    calls: [{ card_no: "4111" }, { "card-no": "4111-22" }, { card_no: { pin: 9876, word: 'a"b' } }],
    program: '(pay "4111-22" "4111" 9876 "a\\"b" 411)',
  };
  expect(new Concealer(["card-no"]).learn(value).data(value)).toEqual({
    calls: [{ card_no: "[redacted]" }, { "card-no": "[redacted]" }, { card_no: "[redacted]" }],
    program: '(pay "[redacted]" "[redacted]" [redacted] "[redacted]" 411)',
  });
});
