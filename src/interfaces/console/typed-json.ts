import type { Data } from "../../data/data.ts";
import { parseJson } from "../../data/json.ts";
import { refuse } from "./request.ts";

/** What a person types comes as text, since a browser would round a 64-bit id in it. */
export function typedJson(what: string, json: string): Data {
  try {
    return parseJson(json);
  } catch (error) {
    return refuse(400, `${what} is not JSON: ${(error as Error).message}`);
  }
}
