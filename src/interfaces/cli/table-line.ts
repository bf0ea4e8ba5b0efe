import { stringify } from "csv-stringify/sync";
import { toJson } from "../../data/json.ts";

/** Without it, Excel reads UTF-8 as a legacy code page. */
export const UTF8_MARK = "\uFEFF";

const cast = { boolean: String, object: (value: object) => toJson(value) };

/** Text with a semicolon is quoted too, since a spreadsheet may split on that and so begin a cell with a formula. */
export const tableLine = (cells: unknown[], delimiter = ","): string =>
  stringify([cells], { delimiter, cast, escape_formulas: true, quoted_match: /[;\t\r]/ });
