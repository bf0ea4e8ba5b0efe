import { shareIdentity } from "../../data/error-identity.ts";
import { didYouMean } from "../../data/suggest.ts";
import { type Field, type ObjectType, SCALARS, type Type } from "./type.ts";

export class SignatureError extends Error {
  override readonly name = "SignatureError";
}
shareIdentity(SignatureError, "SignatureError");

const MAX_DEPTH = 64;
const TOKEN = /[\s,]*(->|"(?:[^"\\]|\\.)*"|:?[\p{L}\p{N}_$@](?:[\p{L}\p{N}_$@.]|-(?!>))*|-\d+|\S|$)/uy;
const NAME = /^:?[\p{L}\p{N}_$@]/u;

const GUESSES = new Map(
  Object.entries({
    list: "[:any], [:int] and so on",
    array: "[:any], [:int] and so on",
    vector: "[:any], [:int] and so on",
    tuple: "a map with named fields",
    object: ":map or {field :type}",
    number: ":float, :int or :decimal",
    money: ":decimal",
    bigdec: ":decimal",
    integer: ":int",
    boolean: ":bool",
  }),
);

class Parser {
  private readonly text: string;
  private token = "";
  private end = 0;

  constructor(text: string) {
    this.text = text;
    this.advance();
  }

  private advance(): string {
    const passed = this.token;
    TOKEN.lastIndex = this.end;
    const [matched, token] = TOKEN.exec(this.text) ?? ["", ""];
    this.end += matched.length;
    this.token = token;
    return passed;
  }

  private fail(problem: string): never {
    const column = this.end - this.token.length + 1;
    throw new SignatureError(
      `Bad signature ${JSON.stringify(this.text.slice(0, 200))}, at column ${column}: ${problem}`,
    );
  }

  private expected(what: string): never {
    return this.fail(`expected ${what}, found ${this.token.slice(0, 40) || "the end"}.`);
  }

  private accept(token: string): boolean {
    const found = this.token === token;
    if (found) this.advance();
    return found;
  }

  private expect(token: string): void {
    if (!this.accept(token)) this.expected(token || "the end");
  }

  private fields(closer: string, depth: number): ObjectType {
    const fields = new Map<string, Field>();
    while (!this.accept(closer)) {
      if (!NAME.test(this.token)) this.expected(`a field name or ${closer}`);
      const name = this.token.replace(/^:/, "");
      if (fields.has(name)) this.fail(`${name} is declared twice.`);
      this.advance();
      fields.set(name, { name, type: this.alternatives(depth), optional: this.accept("?") });
    }
    return { kind: "object", fields: [...fields.values()] };
  }

  private enumeration(): Type {
    const values: (string | number)[] = [];
    this.expect("[");
    do {
      if (/^(-?\d+|"([^"\\\p{Cc}]|\\["\\])*")$/u.test(this.token))
        values.push(this.token[0] === '"' ? JSON.parse(this.advance()) : Number(this.advance()));
      else if (NAME.test(this.token)) values.push(this.advance().replace(/^:/, ""));
      else this.expected("a value");
    } while (!this.accept("]"));
    return { kind: "enum", values };
  }

  private single(depth: number): Type {
    if (depth > MAX_DEPTH) this.fail(`it is nested more than ${MAX_DEPTH} deep.`);
    if (this.accept("{")) return this.fields("}", depth + 1);
    if (this.accept(":enum")) return this.enumeration();
    if (this.accept("[")) {
      if (this.token === "]") this.fail("a list needs the type of its items, as in [:any].");
      const of = this.nullable(depth + 1);
      this.expect("]");
      return { kind: "list", of };
    }
    if (!this.token.startsWith(":")) this.expected("a type such as :string");
    const name = this.token.slice(1, 40);
    const kind = SCALARS.find((scalar) => scalar === name);
    if (!kind)
      this.fail(
        `:${name} is not a type.${GUESSES.has(name) ? ` Use ${GUESSES.get(name)}.` : didYouMean(name, SCALARS)}`,
      );
    this.advance();
    return { kind };
  }

  private alternatives(depth: number): Type {
    const options = [this.single(depth)];
    while (this.accept("|")) options.push(this.single(depth));
    return options.length === 1 ? options[0] : { kind: "union", options };
  }

  private nullable(depth: number): Type {
    const type = this.alternatives(depth);
    return this.accept("?") ? { kind: "union", options: [type, { kind: "nil" }] } : type;
  }

  signature(): { params: ObjectType; returns: Type } {
    const params = this.accept("(") ? this.fields(")", 0) : undefined;
    if (params) this.expect("->");
    const returns = this.nullable(0);
    this.expect("");
    return { params: params ?? { kind: "object", fields: [] }, returns };
  }
}

/** Reads `(name :type, …) -> type`, or a type alone, which takes no parameters. */
export const parseSignature = (text: string): { params: ObjectType; returns: Type } => new Parser(text).signature();
