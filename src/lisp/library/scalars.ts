import type { Builtin } from "../builtin.ts";
import { chance } from "./chance.ts";
import { description } from "./describe.ts";
import { exceptions } from "./exceptions.ts";
import { classes, commonMethods } from "./java/classes.ts";
import { javaCollectionMethods, javaCollections } from "./java/collections.ts";
import { dispatchers } from "./java/methods.ts";
import { javaQueues, queueMethods } from "./java/queues.ts";
import { collectionStatics } from "./java/statics.ts";
import { edn } from "./notations/edn.ts";
import { base64Methods, digestMethods, encodings } from "./notations/encodings.ts";
import { json } from "./notations/json.ts";
import { uriMethods, uris } from "./notations/uri.ts";
import { arithmetic } from "./numeric/arithmetic.ts";
import { decimalFormatMethods, decimalFormats } from "./numeric/decimal-format.ts";
import { decimalFunctions, decimalMethods, integerMethods, numberMethods } from "./numeric/decimals.ts";
import { math } from "./numeric/math.ts";
import { parsing } from "./numeric/parsing.ts";
import { characters } from "./text/characters.ts";
import { clFormat } from "./text/cl-format.ts";
import { formatting } from "./text/format.ts";
import { localeMethods, locales } from "./text/locales.ts";
import { names } from "./text/names.ts";
import { printing } from "./text/printing.ts";
import { regexes } from "./text/regexes.ts";
import { builderMethods, matcherMethods, patternMethods, stringMethods, stringStatics } from "./text/string-methods.ts";
import { strings } from "./text/strings.ts";
import { javaTime, timeMethods } from "./time/java-time.ts";
import { legacyDates, legacyMethods } from "./time/legacy.ts";
import { zoneRuleMethods } from "./time/zone-rules.ts";

/** The families of functions on single values, by their headings in the reference. */
export const scalarFamilies: Readonly<Record<string, readonly Builtin[]>> = {
  Numbers: arithmetic,
  Mathematics: math,
  "Parsing numbers": parsing,
  "Exact decimals": decimalFunctions,
  Strings: [...strings, ...stringStatics],
  Characters: characters,
  Regexes: regexes,
  "Formatting and printing": [...formatting, clFormat, ...printing, ...decimalFormats, ...locales],
  "Keywords and symbols": names,
  "JSON, EDN and encodings": [...json, ...edn, ...encodings, ...uris],
  "Dates and times": [...legacyDates, ...javaTime],
  Randomness: chance,
  Exceptions: exceptions,
  Types: [...description, ...classes],
  "Java collections": [...javaCollections, ...javaQueues, ...collectionStatics],
  Methods: dispatchers([
    stringMethods,
    decimalMethods,
    integerMethods,
    numberMethods,
    builderMethods,
    patternMethods,
    matcherMethods,
    ...decimalFormatMethods,
    ...localeMethods,
    ...zoneRuleMethods,
    base64Methods,
    digestMethods,
    uriMethods,
    ...javaCollectionMethods,
    queueMethods,
    ...legacyMethods,
    ...timeMethods,
    ...commonMethods,
  ]),
};
