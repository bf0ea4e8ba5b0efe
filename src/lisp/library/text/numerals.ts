import { raise } from "../../errors.ts";

const SMALL = `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen`.split(/\s+/);
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const POWERS = ["", " thousand", " million", " billion", " trillion", " quadrillion"];

export function cardinal(n: number): string {
  if (n < 0) return `minus ${cardinal(-n)}`;
  if (n < 20) return SMALL[n];
  if (n < 100) return TENS[Math.floor(n / 10) - 2] + (n % 10 ? `-${SMALL[n % 10]}` : "");
  if (n < 1000) return `${SMALL[Math.floor(n / 100)]} hundred${n % 100 ? ` ${cardinal(n % 100)}` : ""}`;
  const groups = POWERS.map((name, power) => [Math.floor(n / 1000 ** power) % 1000, name] as const);
  return groups
    .flatMap(([size, name]) => (size ? [cardinal(size) + name] : []))
    .reverse()
    .join(", ");
}

const IRREGULAR: Record<string, string> = {
  one: "first",
  two: "second",
  three: "third",
  five: "fifth",
  eight: "eighth",
  nine: "ninth",
  twelve: "twelfth",
};

export const ordinal = (n: number): string =>
  cardinal(n).replace(/[a-z]+$/, (word) => IRREGULAR[word] ?? `${word.replace(/y$/, "ie")}th`);

const ROMAN = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
});

export function roman(n: number): string {
  if (n < 1 || n > 3999) raise("IllegalArgumentException", "Roman numerals run from 1 to 3999.");
  let [text, left] = ["", n];
  for (const [letters, worth] of ROMAN) for (; left >= worth; left -= worth) text += letters;
  return text;
}
