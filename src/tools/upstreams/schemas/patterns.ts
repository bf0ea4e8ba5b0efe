import { format } from "@cfworker/json-schema";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";

function compiled(pattern: string, flags: string): RegExp | undefined {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return undefined;
  }
}

/**
 * The validator reads every pattern with the `u` flag, under which `\_` and `[\w-.]` are errors. Such a pattern is
 * given to it as a format. One that JavaScript cannot read at all is left for the service to check.
 */
export function withUsablePatterns(schema: JsonSchema): JsonSchema {
  const usable = { ...schema };
  if (typeof schema.pattern === "string" && !compiled(schema.pattern, "u")) {
    delete usable.pattern;
    const expression = compiled(schema.pattern, "");
    if (expression) {
      usable.format = String(expression);
      format[String(expression)] = (text) => expression.test(text);
    }
  }
  if (Object.keys(schema.patternProperties ?? {}).some((pattern) => !compiled(pattern, "u"))) {
    delete usable.patternProperties;
    usable.additionalProperties = true;
  }
  return usable;
}
