import { randomUUID } from "node:crypto";
import { type Data, type DataMap, isDataMap, ownValue } from "../../../data/data.ts";
import { toJson } from "../../../data/json.ts";
import type { Encoding, Media } from "./description.ts";
import { essenceOf, isForm, isJson, isMultipart, isText, OCTETS, uploadOf } from "./media.ts";
import type { Shape } from "./shape.ts";
import { emptied, formText, textOf } from "./styles.ts";

/** The body that an operation takes. */
export interface Body {
  argument: string;
  mediaType: string;
  media: Media;
  required: boolean;
  shape: Shape;
}

interface Content {
  type: string;
  content: string | Buffer<ArrayBuffer>;
}

interface Part {
  name: string;
  filename?: string;
  type?: string | undefined;
  content: Content["content"];
}

/** Whether the whole body is a file. */
export function isUpload({ mediaType, shape }: Body): boolean {
  if (isText(mediaType) || isMultipart(mediaType) || shape.is("object") || shape.is("array")) return false;
  const isOpaque = essenceOf(mediaType) === OCTETS || /^(image|audio|video)\/|\/(pdf|zip)$/.test(essenceOf(mediaType));
  return isOpaque || shape.isFile || shape.has("byte") || !(shape.is("string") || mediaType.includes("*"));
}

const isStyled = (encoding: Encoding): boolean => ["style", "explode", "allowReserved"].some((key) => key in encoding);

/** With no style, a field is written by its media type: each item of a list by itself, and a map as JSON. */
function itemsOf(name: string, given: Data, { contentType = "" }: Encoding, shape: Shape): Data[] {
  if (isJson(contentType)) return [given];
  const value = Array.isArray(given) ? emptied(name, given, shape) : given;
  return Array.isArray(value) ? value : [value];
}

function fieldText(name: string, item: Data, { contentType }: Encoding): string {
  if (contentType !== undefined && isJson(contentType)) return toJson(item);
  if (contentType !== undefined && typeof item === "object" && !contentType.includes("json"))
    throw new Error(`${name} is sent as ${contentType}, which cannot be made from a map.`);
  return textOf(item);
}

function formFields(name: string, value: Data, encoding: Encoding, shape: Shape): string {
  if (isStyled(encoding)) return formText({ name, ...encoding }, value, shape);
  const texts = itemsOf(name, value, encoding, shape).map((item) => fieldText(name, item, encoding));
  return formText({ name }, texts, shape);
}

/** The first of a list of media types, unless it is a range. */
const exactly = (types = ""): string | undefined => /^[^*,]+(?=,|$)/.exec(types)?.[0];

function partsFor(name: string, value: Data, encoding: Encoding, shape: Shape): Part[] {
  if (value !== null && (shape.isFile || shape.items.isFile)) {
    return itemsOf(name, value, {}, shape).map((item) => {
      const { bytes, filename = name, type = exactly(encoding.contentType) ?? OCTETS } = uploadOf(name, item);
      return { name, filename, type, content: bytes };
    });
  }
  if (isStyled(encoding)) {
    const pairs = new URLSearchParams(formText({ name, ...encoding }, value, shape));
    return [...pairs].map(([name, content]) => ({ name, content }));
  }
  return itemsOf(name, value, encoding, shape).map((item) => ({
    name,
    type: exactly(encoding.contentType) ?? (typeof item === "object" && item ? "application/json" : undefined),
    content: fieldText(name, item, encoding),
  }));
}

/** `FormData` would rewrite a field's line ends, and cannot give a media type to a part that is not a file. */
function multipart(mediaType: string, parts: Part[]): Content {
  const boundary = randomUUID();
  const quoted = (text: string): string => `"${text.replace(/["\r\n\\]/g, encodeURIComponent)}"`;
  const chunks = parts.flatMap(({ name, filename, type, content }) => {
    if (/[^ -~]/.test(type ?? "")) throw new Error(`The type of ${name} is not a media type.`);
    const file = filename === undefined ? "" : `; filename=${quoted(filename)}`;
    const head = [`--${boundary}`, `Content-Disposition: form-data; name=${quoted(name)}${file}`];
    return [[...head, ...(type ? [`Content-Type: ${type}`] : []), "", ""].join("\r\n"), content, "\r\n"];
  });
  const content = Buffer.concat([...chunks, `--${boundary}--\r\n`].map((chunk) => Buffer.from(chunk)));
  return { type: `${essenceOf(mediaType)}; boundary=${boundary}`, content };
}

/** The body as it is sent. Throws if the value cannot be written in its media type. */
export function contentOf(body: Body, value: Data): Content {
  const { argument, mediaType, media, shape } = body;
  const fields = <T>(write: (name: string, value: Data, encoding: Encoding, shape: Shape) => T): T[] => {
    if (!isDataMap(value)) throw new Error(`${argument} is sent as ${mediaType}, so it must be a map.`);
    return Object.entries(value as DataMap).map(([name, item]) =>
      write(name, item, ownValue(media.encoding ?? {}, name) ?? {}, shape.field(name)),
    );
  };
  if (isUpload(body)) {
    const { bytes, type = exactly(mediaType) ?? OCTETS } = uploadOf(argument, value);
    return { type, content: bytes };
  }
  if (isJson(mediaType) || /^(\*|application)\/\*$/.test(mediaType))
    return { type: exactly(mediaType) ?? "application/json", content: toJson(value) };
  if (isForm(mediaType)) return { type: mediaType, content: fields(formFields).join("&") };
  if (isMultipart(mediaType)) return multipart(mediaType, fields(partsFor).flat());
  if (typeof value === "object") throw new Error(`${argument} is sent as ${mediaType}, so it must be given as text.`);
  return { type: exactly(mediaType) ?? "text/plain", content: textOf(value) };
}
