import { type OutputUnit, Validator } from "@cfworker/json-schema";
import { type Data, isDataMap } from "../../data/data.ts";
import { pointerSteps } from "../../data/pointer.ts";
import type { JsonSchema } from "./json-schema.ts";
import type { Schema } from "./schema.ts";

/** The validator knows no bigint. Rounding one changes only which side of a bound it is on, at that size. */
function withoutBigints(value: Data): unknown {
  if (typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(withoutBigints);
  return isDataMap(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutBigints(item)]))
    : value;
}

const SUMMARIES = new Set(["properties", "items", "prefixItems", "$ref", "allOf", "false"]);

function issueOf({ error, instanceLocation }: OutputUnit): { message: string; path: (string | number)[] } {
  const steps = pointerSteps(decodeURI(instanceLocation));
  return { message: error.slice(0, 300), path: steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)) };
}

/** A JSON Schema as a schema that tools accept. It validates in full, however little of it a signature can show. */
export function schemaOf(document: JsonSchema): Schema {
  let validator: Validator | undefined;
  function validate(value: unknown) {
    // It interprets, so nothing in a third party's schema is compiled. It also annotates, so it gets a copy.
    validator ??= new Validator(structuredClone(document) as object, "2020-12", false);
    const { valid, errors } = validator.validate(withoutBigints(value as Data));
    const causes = errors.filter(({ keyword }) => !SUMMARIES.has(keyword));
    return valid ? { value } : { issues: (causes.length > 0 ? causes : errors).map(issueOf) };
  }
  return { "~standard": { validate, jsonSchema: { input: () => document } } };
}
