import { call, keywordName, literal, malformed, symbol, vector } from "../forms.ts";
import { type Macro, macro } from "./macros.ts";

export const scalarMacros: Macro[] = [
  macro("with-out-str", "[& body]", "What the body prints, as a string.", (body, at) =>
    call("internal/with-out-str", at, call("fn", at, vector([], at), ...body)),
  ),
  macro(
    "with-precision",
    "[digits & body]",
    "Rounds exact decimals to this many digits in the body, which may start with :rounding FLOOR or the like.",
    ([digits, ...rest], at, form) => {
      const [mode, ...body] = keywordName(rest[0]) === "rounding" ? rest.slice(1) : [symbol("HALF_UP", at), ...rest];
      if (mode?.kind !== "symbol") malformed(form, "Name a rounding mode, such as HALF_EVEN, after :rounding.");
      const name = literal(mode.name.slice(mode.name.indexOf("/") + 1), at);
      return call("internal/with-precision", at, digits, name, call("fn", at, vector([], at), ...body));
    },
  ),
];
