// Numbers as ledgers and bank statements write them.

export type Mark = "point" | "comma";

export interface Amount {
  /** With a leading minus if it is negative, and its decimal and group marks as they were written. */
  number: string;
  currency: string | undefined;
}

export const CURRENCY = String.raw`[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Fr\.`;
const SIGN = "[-+−–]";
const AMOUNT = new RegExp(
  String.raw`^(${SIGN}?)\s?(\(?)(${CURRENCY})?\s*(\(?)(${SIGN}?)((?:[.,]?\d)(?:[\d.,'’\s]*\d)?)` +
    String.raw`(${SIGN}?)(\)?)\s?(${CURRENCY})?(\)?)(${SIGN}?)$`,
  "u",
);
/** How a spreadsheet's accounting format shows zero. */
const DASH = /^(\p{Sc})\s*-$/u;
const LAKHS = /^\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?$/;
const LONGEST = 100;

let codes: ReadonlySet<string> | undefined;

export function isCurrencyCode(text: string): boolean {
  codes ??= new Set(Intl.supportedValuesOf("currency"));
  return codes.has(text);
}

/** Takes the sign and the currency off `+50,00`, `50,00-`, `(3.00)` or `$1,120.00`. */
export function splitAmount(text: string): Amount | undefined {
  if (text.length > LONGEST) return undefined;
  const found = AMOUNT.exec(text.replace(/[０-９．，－]/g, (wide) => wide.normalize("NFKC")));
  if (!found) return DASH.test(text) ? { number: "0", currency: text[0] } : undefined;
  const [, first, outer, before, inner, second, digits, third, innerEnd, after, outerEnd, last] = found;
  const signs = first + second + third + last + outer + inner;
  const currency = before ?? after;
  if (signs.length > 1 || (outer + inner).length !== (innerEnd + outerEnd).length || (before && after))
    return undefined;
  if (currency && /^[A-Z]{3}$/.test(currency) && !isCurrencyCode(currency)) return undefined;
  const size = LAKHS.test(digits) ? digits.replaceAll(",", "") : digits.replace(/^\./, "0.");
  return { number: signs === "" || signs === "+" ? size : `-${size}`, currency };
}

const grouping = (mark: string, group: string): RegExp =>
  new RegExp(String.raw`^(-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[${group}'’\s]\d{3})+))(?:[${mark}](\d+))?$`);
const GROUPINGS = { point: grouping(".", ","), comma: grouping(",", ".") };

/** An amount's number as the digits of a decimal, if it is one when written with this decimal mark. */
export function digitsOf({ number }: Amount, mark: Mark): string | undefined {
  const [, whole, fraction] = GROUPINGS[mark].exec(number) ?? [];
  return whole && whole.replace(/[^-\d]/g, "") + (fraction ? `.${fraction}` : "");
}
