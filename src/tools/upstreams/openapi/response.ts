import LinkHeader from "http-link-header";
import { type Data, isDataMap } from "../../../data/data.ts";
import { jsonFault, parseJson } from "../../../data/json.ts";
import { isJson, isText } from "./media.ts";

export const MOST_RESPONSE_BYTES = 2 ** 27;

/** A success. */
export interface Answer {
  status: number;
  headers: Headers;
  /** Where it came from, after any redirects. */
  url: URL;
  body: Data;
  size: number;
}

export async function bytesOf(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body ?? []) {
    length += chunk.length;
    if (length > MOST_RESPONSE_BYTES) throw new Error(`The response is larger than ${MOST_RESPONSE_BYTES} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The text, if the bytes really are text in the character set that their media type names. */
function textIn(bytes: Buffer, mediaType: string): string | undefined {
  try {
    const charset = /charset="?([\w-]+)/i.exec(mediaType)?.[1];
    const text = new TextDecoder(charset, { fatal: true }).decode(bytes);
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

/** JSON as data, text as text, and anything else as its bytes in base64. */
export function dataOf(bytes: Buffer, headers: Headers): Data {
  if (bytes.length === 0) return null;
  const mediaType = headers.get("content-type") ?? "text/plain";
  const text = isText(mediaType) ? textIn(bytes, isJson(mediaType) ? "" : mediaType) : undefined;
  if (text === undefined) return bytes.toString("base64");
  try {
    return isJson(mediaType) ? parseJson(text) : text;
  } catch (error) {
    throw new Error(`The answer is not valid JSON: ${jsonFault(error)}`);
  }
}

/** The addresses in a `Link` header, by relation. */
export function linksOf({ headers }: Answer): Record<string, string> {
  try {
    return Object.fromEntries(LinkHeader.parse(headers.get("link") ?? "").refs.map(({ rel, uri }) => [rel, uri]));
  } catch {
    return {};
  }
}

/** Other headers may hold a session's cookie or a token. */
const SHOWN_HEADERS = ["location", "link", "etag", "last-modified", "content-type", "content-disposition"];

export function withHeaders(answer: Answer): Data {
  const { status, headers, body } = answer;
  const shown = Object.fromEntries([...headers].filter(([name]) => SHOWN_HEADERS.includes(name)));
  return { status, headers: shown, links: linksOf(answer), body };
}

/** A service may name what it made only in `Location`. */
export function withLocation({ status, headers, body }: Answer): Data {
  const location = headers.get("location");
  if (status === 303) return { location };
  return location !== null && (body === null || isDataMap(body)) ? { location, ...body } : body;
}
