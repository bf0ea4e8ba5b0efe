import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { toArray } from "../../values/sequence.ts";
import { Char, look, type Value } from "../../values/types.ts";
import { asIndex } from "../operands.ts";
import { isWhitespace } from "./strings.ts";

export function asChar(value: Value): Char {
  if (value instanceof Char) return value;
  const code = asIndex(value);
  if (code < 0 || code > 0xffff) raise("IllegalArgumentException", `Value out of range for char: ${code}`);
  return Char.of(String.fromCharCode(code));
}

const TESTS: [name: string, what: string, pattern: string][] = [
  ["Digit", "a digit", "\\p{Nd}"],
  ["Letter", "a letter", "\\p{L}"],
  ["LetterOrDigit", "a letter or a digit", "[\\p{L}\\p{Nd}]"],
  ["Alphabetic", "alphabetic", "\\p{Alphabetic}"],
  ["UpperCase", "a capital", "\\p{Uppercase}"],
  ["LowerCase", "a small letter", "\\p{Lowercase}"],
  ["SpaceChar", "a space", "\\p{Z}"],
  ["ISOControl", "a control character", "\\p{Cc}"],
];

const recasing = (name: "toUpperCase" | "toLowerCase") =>
  define(`Character/${name}`, "[c]", "The character in that case.", (c: Value) => {
    const recased = asChar(c).text[name]();
    if (recased.length > 1) return c;
    return c instanceof Char ? Char.of(recased) : recased.charCodeAt(0);
  });

function digitValue(c: Value, radix: Value = 36): number {
  const value = Number.parseInt(asChar(c).text, asIndex(radix));
  return Number.isNaN(value) ? -1 : value;
}

export const characters = [
  define("char", "[code]", "The character with this code.", asChar, { aliases: ["Character/valueOf"] }),
  define("char?", "[x]", "Whether x is a character.", (x: Value) => look(x) instanceof Char),
  ...TESTS.map(([name, what, pattern]) => {
    let regex: RegExp | undefined;
    return define(`Character/is${name}`, "[c]", `Whether the character is ${what}.`, (c: Value) => {
      regex ??= new RegExp(pattern, "u");
      return regex.test(asChar(c).text);
    });
  }),
  define("Character/isWhitespace", "[c]", "Whether the character is whitespace.", (c: Value) =>
    isWhitespace(asChar(c).text.charCodeAt(0)),
  ),
  define("Character/toChars", "[code]", "The one or two characters of a code point.", (code: Value) =>
    asIndex(code) > 0xffff && asIndex(code) <= 0x10ffff ? toArray(String.fromCodePoint(asIndex(code))) : [asChar(code)],
  ),
  recasing("toUpperCase"),
  recasing("toLowerCase"),
  define("Character/digit", "[c radix]", "The digit's value, or -1.", digitValue),
  define("Character/getNumericValue", "[c]", "The value of a digit or a letter, or -1.", digitValue),
  define("Character/forDigit", "[digit radix]", "The character for a digit.", (digit: Value, radix: Value) =>
    Char.of(asIndex(digit) >= 0 && asIndex(digit) < Math.min(36, asIndex(radix)) ? asIndex(digit).toString(36) : "\0"),
  ),
  define("Character/toString", "[c]", "The character as a string.", (c: Value) => asChar(c).text),
];
