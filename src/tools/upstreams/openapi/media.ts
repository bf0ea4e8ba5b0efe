import { type Data, isDataMap } from "../../../data/data.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";

export const OCTETS = "application/octet-stream";

/** A media type without its parameters. */
export const essenceOf = (mediaType: string): string => mediaType.split(";")[0].trim().toLowerCase();

export const isJson = (mediaType: string): boolean => /[/+]json$/.test(essenceOf(mediaType));

export const isForm = (mediaType: string): boolean => essenceOf(mediaType) === "application/x-www-form-urlencoded";

export const isMultipart = (mediaType: string): boolean => essenceOf(mediaType).startsWith("multipart/");

export const isText = (mediaType: string): boolean =>
  isForm(mediaType) ||
  /^text\/|[/+](x-)?(json(l|-seq)?|ndjson|xml|yaml|csv|javascript|graphql|sql|jwt|toml)$/.test(essenceOf(mediaType));

const text = { type: "string" };

/** How a program gives a file. Bytes are base64 to a program, so a download can be passed on as it came. */
export const fileSchema = (description = ""): JsonSchema => ({
  description: `A file: its bytes in base64, or a map with :base64 or :text. ${description}`.trim(),
  anyOf: [
    text,
    { type: "object", properties: { base64: text, text, filename: text, type: text }, additionalProperties: false },
  ],
});

export interface Upload {
  bytes: Buffer<ArrayBuffer>;
  filename: string | undefined;
  type: string | undefined;
}

export function uploadOf(name: string, value: Data): Upload {
  const { base64, text, filename, type } = (isDataMap(value) ? value : { base64: value }) as Record<string, string>;
  if ((base64 === undefined) === (text === undefined)) throw new Error(`${name} needs either :base64 or :text.`);
  if (text !== undefined) return { bytes: Buffer.from(text), filename, type };
  const bytes = Buffer.from(base64, "base64");
  // Node skips whatever is not base64, and would make other bytes of plain text.
  if (bytes.toString("base64") !== base64.replace(/\r?\n/g, ""))
    throw new Error(`${name} is a file, and what was given is not base64. Give text as {:text "…"}.`);
  return { bytes, filename, type };
}
