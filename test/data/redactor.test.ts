import { expect, it } from "vitest";
import { isRedactionOf } from "../../src/data/redact.ts";
import { Redactor } from "../../src/data/redactor.ts";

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
  expect(new Redactor(["card-no"]).learn(value).data(value)).toEqual({
    calls: [{ card_no: "[redacted]" }, { "card-no": "[redacted]" }, { card_no: "[redacted]" }],
    program: '(pay "[redacted]" "[redacted]" [redacted] "[redacted]" 411)',
  });
});

it("hides a secret in a URL, as a map's key, and as a number under another name", () => {
  const secrets = new Redactor(["email", "pin"]).learn({ email: "ann@example.com", pin: 4821 });
  expect(secrets.data({ url: "/users?q=ann%40example.com", "ann@example.com": 1, copy: 4821, other: 48210 })).toEqual({
    url: "/users?q=[redacted]",
    "[redacted]": 1,
    copy: "[redacted]",
    other: 48210,
  });
});

it("knows a secret field in every spelling that a signature accepts", () => {
  const secrets = new Redactor(["cardNumber"]);
  expect(secrets.data([{ "card-number": "1" }, { CARD_NUMBER: "2" }])).toEqual([
    { "card-number": "[redacted]" },
    { CARD_NUMBER: "[redacted]" },
  ]);
  expect(secrets.program('(tool/pay {:card-number "1"})')).toBe('(tool/pay {:card-number "[redacted]"})');
});

it("hides a short secret only within its own call, and a long one in all", () => {
  const secrets = new Redactor(["cvv", "card"]).learn([{ cvv: 250 }, { card: "4111-22" }]);
  expect(secrets.withinCall({ cvv: 987, cents: 250, memo: "987 of 4111-22, order 2501" })).toEqual({
    cvv: "[redacted]",
    cents: 250,
    memo: "[redacted] of [redacted], order 2501",
  });
});
