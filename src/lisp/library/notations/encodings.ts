import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { allocate } from "../../machine.ts";
import { toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import { Char, type Value } from "../../values/types.ts";
import { Setting, settings } from "../java/constants.ts";
import { methodsOf } from "../java/methods.ts";
import { asIndex, joinText, scanned } from "../operands.ts";

const CHARSETS = new Map<string, BufferEncoding>(
  Object.entries({ UTF_8: "utf8", UTF8: "utf8", ISO_8859_1: "latin1", US_ASCII: "ascii" } as const),
);
const FORMS = ["NFC", "NFD", "NFKC", "NFKD"];

const charsetOf = (name: Value = "UTF-8"): BufferEncoding =>
  CHARSETS.get(toText(name).toUpperCase().replaceAll("-", "_")) ??
  raise("IllegalArgumentException", "The charsets are UTF-8, ISO-8859-1 and US-ASCII.");

/** Java's byte array is a vector of integers from -128 to 127. */
function toVector(bytes: Buffer): Value {
  allocate(bytes.length * 8);
  return Array.from(new Int8Array(bytes));
}

export const toBytes = (value: Value): Buffer =>
  typeof value === "string" ? Buffer.from(scanned(value)) : Buffer.from(toArray(value).map(asIndex));

export const bytesOf = (text: string, charset?: Value): Value =>
  toVector(Buffer.from(scanned(text), charsetOf(charset)));

function newString(from: Value = "", charset?: Value): string {
  if (typeof from === "string") return from;
  const items = toArray(from);
  return items[0] instanceof Char ? joinText(items.map(toText)) : toBytes(items).toString(charsetOf(charset));
}

function encodeBase64({ name }: Setting, bytes: Value): string {
  const standard = toBytes(bytes).toString("base64");
  const text = name.startsWith("Url") ? standard.replaceAll("+", "-").replaceAll("/", "_") : standard;
  return name.endsWith("Unpadded") ? text.replaceAll("=", "") : text;
}

function decodeBase64({ name }: Setting, encoded: Value): Value {
  const text = toBytes(encoded).toString();
  const legal = name.startsWith("Url") ? /^[\w-]*={0,2}$/ : /^[A-Za-z\d+/]*={0,2}$/;
  return legal.test(text)
    ? toVector(Buffer.from(text, "base64"))
    : raise("IllegalArgumentException", "Illegal base64 character");
}

class Base64 extends Setting {
  override toSource(): string {
    const coder = `(Base64/get${this.name.replace("Unpadded", "")})`;
    return this.name.endsWith("Unpadded") ? `(.withoutPadding ${coder})` : coder;
  }
}

export const base64Methods = methodsOf<Base64>("a Base64 coder", (value) => value instanceof Base64, {
  encodeToString: [1, encodeBase64],
  encode: [1, (coder, bytes) => bytesOf(encodeBase64(coder, bytes))],
  decode: [1, decodeBase64],
  withoutPadding: [0, ({ name }) => new Base64("Base64", `${name.replace("Unpadded", "")}Unpadded`)],
});

function urlEncode(s: Value, charset?: Value): string {
  allocate(scanned(s).length * 9);
  const percents = (run: string): string =>
    Buffer.from(run, charsetOf(charset)).toString("hex").toUpperCase().replace(/../g, "%$&");
  return scanned(s)
    .replace(/[^\w.* -]+/g, percents)
    .replaceAll(" ", "+");
}

export const percentDecode = (text: string, charset?: Value): string =>
  text.replace(/(?:%..)+/g, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString(charsetOf(charset)));

const DIGESTS = ["MD5", "SHA-1", "SHA-256", "SHA-512"];

class Digest extends Setting {
  override toSource(): string {
    return `(MessageDigest/getInstance "${this.name}")`;
  }
}

export const digestMethods = methodsOf<Digest>("a MessageDigest", (value) => value instanceof Digest, {
  digest: [
    1,
    ({ name }, bytes) =>
      toVector(process.getBuiltinModule("node:crypto").hash(name.replace("-", ""), toBytes(bytes), "buffer")),
  ],
});

function urlDecode(s: Value, charset?: Value): string {
  if (/%(?![\da-f]{2})/i.test(scanned(s)))
    raise("IllegalArgumentException", "URLDecoder: Illegal hex characters in escape (%) pattern");
  return percentDecode(scanned(s).replaceAll("+", " "), charset);
}

export const encodings = [
  define("URLEncoder/encode", "[s] [s charset]", "The text as a URL's query has it.", urlEncode),
  define("URLDecoder/decode", "[s] [s charset]", "The text that a URL's query stands for.", urlDecode),
  ...["Encoder", "Decoder", "UrlEncoder", "UrlDecoder"].map((name) =>
    define(`Base64/get${name}`, "[]", "A coder, for .encodeToString or .decode.", () => new Base64("Base64", name)),
  ),
  define(
    "MessageDigest/getInstance",
    "[name]",
    "MD5, SHA-1, SHA-256 or SHA-512, for .digest.",
    (name: Value) =>
      new Digest(
        "MessageDigest",
        DIGESTS.find((known) => known === scanned(name).toUpperCase()) ??
          raise("IllegalArgumentException", `The digests are ${DIGESTS.join(", ")}.`),
      ),
  ),
  define("String.", "[] [x] [bytes charset]", "A string from bytes or characters.", newString),
  define("Normalizer/normalize", "[s form]", "The text in a Unicode normal form.", (s: Value, form: Value) => {
    allocate(scanned(s).length * 4);
    return scanned(s).normalize(
      FORMS.find((name) => name === toText(form)) ??
        raise("IllegalArgumentException", "Expected a form such as Normalizer$Form/NFD."),
    );
  }),
  ...settings("Normalizer$Form", "A Unicode normal form.", FORMS),
  ...settings("StandardCharsets", "A charset.", ["UTF_8", "ISO_8859_1", "US_ASCII"]),
];
