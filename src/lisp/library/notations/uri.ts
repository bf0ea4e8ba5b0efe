import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { Opaque, type Value } from "../../values/types.ts";
import { type Method, methodsOf } from "../java/methods.ts";
import { scanned } from "../operands.ts";
import { percentDecode } from "./encodings.ts";

/** RFC 3986's expression, with the authority taken apart. Unlike `URL` it normalises nothing, as in Java. */
const PARTS =
  /^(?:(?<scheme>[^:/?#]+):)?(?:\/\/(?<authority>(?:(?<user>[^/?#@]*)@)?(?<host>\[[^\]/?#]*\]|[^/?#:]*)(?::(?<port>\d*))?))?(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?:#(?<fragment>.*))?$/;

/** Only text taken apart: nothing here opens a connection. */
class Uri extends Opaque {
  readonly typeName = "URI";
  readonly parts: Record<string, string | undefined>;
  private readonly text: string;

  constructor(text: string) {
    super();
    this.text = text;
    const parts = /[\s"<>\\^`{|}]|%(?![\da-f]{2})/i.test(text) ? undefined : PARTS.exec(text)?.groups;
    this.parts = parts ?? raise("URISyntaxException", `Illegal character in ${text.slice(0, 200)}`);
  }

  toText(): string {
    return this.text;
  }

  override toSource(): string {
    return `(java.net.URI. ${JSON.stringify(this.text)})`;
  }

  override identity(): string {
    return this.text;
  }
}

const raw = (name: string): Method<Uri> => [0, ({ parts }) => parts[name] ?? null];
const decoded = (name: string): Method<Uri> => [
  0,
  ({ parts }) => (parts[name] === undefined ? null : percentDecode(parts[name])),
];

export const uriMethods = methodsOf<Uri>("a URI", (value) => value instanceof Uri, {
  getScheme: raw("scheme"),
  getAuthority: decoded("authority"),
  getUserInfo: decoded("user"),
  getHost: [0, ({ parts }) => parts.host || null],
  getPort: [0, ({ parts }) => Number(parts.port || -1)],
  getPath: decoded("path"),
  getRawPath: raw("path"),
  getQuery: decoded("query"),
  getRawQuery: raw("query"),
  getFragment: decoded("fragment"),
});

export const uris = [
  define("URI.", "[s]", "A URI, for .getHost, .getPath, .getQuery and the like.", (s: Value) => new Uri(scanned(s)), {
    aliases: ["URI/create"],
  }),
];
