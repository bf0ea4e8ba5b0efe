import type { Builtin } from "../builtin.ts";
import { exceptions } from "./exceptions.ts";
import { arithmetic } from "./numeric/arithmetic.ts";
import { math } from "./numeric/math.ts";
import { parsing } from "./numeric/parsing.ts";
import { names } from "./text/names.ts";
import { regexes } from "./text/regexes.ts";
import { strings } from "./text/strings.ts";

/** The families of functions on single values, by their headings in the reference. */
export const scalarFamilies: Readonly<Record<string, readonly Builtin[]>> = {
  Numbers: arithmetic,
  Mathematics: math,
  "Parsing numbers": parsing,
  Strings: strings,
  Regexes: regexes,
  "Keywords and symbols": names,
  Exceptions: exceptions,
};
