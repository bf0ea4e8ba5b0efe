import { define } from "../../builtin.ts";
import { wrongType } from "../../errors.ts";
import { toSource, toText } from "../../values/print.ts";
import type { Value } from "../../values/types.ts";
import { settings } from "../java/constants.ts";
import { asString } from "../operands.ts";
import { asLocale, type Locale, US } from "../text/locales.ts";
import { Formatter, ofPattern } from "./formatters.ts";
import { toIsoFrom } from "./iso.ts";
import { datePattern } from "./localised.ts";
import { guarded, unwrap } from "./temporal.ts";

const DATE_STYLES = new Map(
  Object.entries({ FULL: "EEEE, MMMM d, yyyy", LONG: "MMMM d, yyyy", MEDIUM: "MMM d, yyyy", SHORT: "M/d/yy" }),
);

function withPattern(pattern: Value, locale: Locale): Formatter {
  const inner = guarded(() => ofPattern(unwrap(asString(pattern)) as string, locale));
  const isEnglish = locale.language === "en";
  const origin = `(DateTimeFormatter/ofPattern ${toSource(pattern)}${isEnglish ? "" : ` ${locale.toSource()}`})`;
  return Object.assign(new Formatter(inner, origin), {
    toIso: isEnglish ? toIsoFrom(pattern as string) : undefined,
    inLocale: (other: Locale) => withPattern(pattern, other),
  });
}

function withStyle(style: Value, locale: Locale): Formatter {
  const american = DATE_STYLES.get(toText(style)) ?? wrongType("a FormatStyle", style);
  const pattern = ["en", US.tag].includes(locale.tag) ? american : datePattern(locale, toText(style));
  return Object.assign(withPattern(pattern, locale), { inLocale: (other: Locale) => withStyle(style, other) });
}

export const patternFormatters = [
  define(
    "DateTimeFormatter/ofPattern",
    "[pattern] [pattern locale]",
    'A formatter such as "EEE, d MMM yyyy", in English unless a locale is given.',
    (pattern: Value, locale?: Value) => withPattern(pattern, asLocale(locale)),
    { stable: true },
  ),
  define(
    "DateTimeFormatter/ofLocalizedDate",
    "[style]",
    "A formatter of dates as they are written in the US, or in the locale of .withLocale.",
    (style: Value) => withStyle(style, US),
  ),
  ...settings("FormatStyle", "How long a date ofLocalizedDate gives.", [...DATE_STYLES.keys()]),
];
