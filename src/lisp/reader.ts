import { MAX_DEPTH, narrowInteger } from "../data/data.ts";
import { interned } from "../data/shapes.ts";
import { SourceError } from "./errors.ts";
import {
  type CollectionForm,
  call,
  type Form,
  keywordName,
  list,
  literal,
  literalCall,
  symbol,
  vector,
} from "./forms.ts";
import type { Position } from "./protocol.ts";
import { float } from "./values/numbers.ts";
import { CHARACTER_NAMES } from "./values/print.ts";
import { Char, Keyword } from "./values/types.ts";

const BLANK = /(?:[\s,]+|;[^\n]*)/y;
const TOKEN = /[^\s,;()[\]{}"\\@^`~]*/y;
const STRING_RUN = /[^"\\]*/y;
const CLOSERS: Record<CollectionForm["kind"], string> = { list: ")", vector: "]", map: "}", set: "}" };
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", '"': '"', "\\": "\\" }));
const CHARACTERS = new Map([...CHARACTER_NAMES].map(([text, name]) => [name, text]));
const CONSTANTS = new Map(Object.entries({ nil: null, true: true, false: false }));
const SYMBOLIC = new Map(Object.entries({ Inf: Infinity, "-Inf": -Infinity, NaN: Number.NaN }));
/** Tagged literals become calls, so the reader needs no knowledge of their types. */
const TAGS = new Map(Object.entries({ inst: "java.util.Date.", uuid: "parse-uuid" }));

export function positionOf(source: string, offset: number): Position {
  let line = 1;
  let start = 0;
  for (let end = source.indexOf("\n"); end >= 0 && end < offset; end = source.indexOf("\n", start)) {
    line++;
    start = end + 1;
  }
  return { line, column: offset - start + 1 };
}

class Reader {
  private readonly source: string;
  private offset = 0;
  private depth = 0;
  /** Inside `#(…)`: the highest numbered argument seen, and whether `%&` was. */
  private shorthand: { highest: number; rest: boolean } | undefined;

  constructor(source: string) {
    this.source = source;
  }

  private fail(message: string, at: number): never {
    throw new SourceError("syntax-error", message, at);
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.offset;
    const text = pattern.exec(this.source)?.[0] ?? "";
    this.offset += text.length;
    return text;
  }

  private skipBlanks(): void {
    for (;;) {
      if (this.take(BLANK)) continue;
      if (!this.source.startsWith("#_", this.offset)) return;
      this.offset += 2;
      this.form();
    }
  }

  all(): Form[] {
    const forms: Form[] = [];
    for (this.skipBlanks(); this.offset < this.source.length; this.skipBlanks()) forms.push(this.form());
    return forms;
  }

  private form(): Form {
    if (++this.depth > MAX_DEPTH) {
      throw new SourceError("source-limit", `The program is nested more than ${MAX_DEPTH} deep.`, this.offset);
    }
    this.skipBlanks();
    const form = this.dispatch(this.offset++);
    this.depth--;
    return form;
  }

  private dispatch(at: number): Form {
    const initial = this.source[at];
    switch (initial) {
      case undefined:
        return this.fail("The program ends where a form should follow.", at);
      case "(":
        return this.collection("list", at);
      case "[":
        return this.collection("vector", at);
      case "{":
        return this.collection("map", at);
      case ")":
      case "]":
      case "}":
        return this.fail(`This ${initial} closes nothing. Remove it, or check the brackets before it.`, at);
      case '"':
        return literal(
          this.text(at, () => this.escape()),
          at,
        );
      case "\\":
        return this.character(at);
      case "'":
        return list([symbol("quote", at), this.form()], at);
      case "@":
        return call("deref", at, this.form());
      case "^":
        return this.withMetadata(this.form(), this.form());
      case "#":
        return this.hashed(at);
      case "`":
      case "~":
        return this.fail(`There are no macros, so ${initial} has no meaning. Write a function.`, at);
      default:
        return this.atom(initial + this.take(TOKEN), at);
    }
  }

  private withMetadata(meta: Form, form: Form): Form {
    if (meta.kind === "map" && "items" in form && form.kind !== "list") return call("with-meta", form.at, form, meta);
    return form.kind === "symbol" ? { ...form, meta: [meta, ...(form.meta ?? [])] } : form;
  }

  private collection(kind: CollectionForm["kind"], at: number): CollectionForm {
    const closer = CLOSERS[kind];
    const items: Form[] = [];
    for (this.skipBlanks(); this.source[this.offset] !== closer; this.skipBlanks()) {
      const next = this.source[this.offset];
      if (next === undefined) this.fail(`This ${kind} is never closed: a ${closer} is missing.`, at);
      if (")]}".includes(next)) {
        const { line, column } = positionOf(this.source, at);
        this.fail(
          `Found ${next} where the ${kind} opened at line ${line}, column ${column} needs ${closer}.`,
          this.offset,
        );
      }
      items.push(this.form());
    }
    this.offset++;
    if (kind === "map" && items.length % 2 !== 0) this.fail("A map needs a value for every key.", at);
    return { kind, items, at };
  }

  private text(at: number, afterBackslash: () => string): string {
    let text = "";
    for (;;) {
      text += this.take(STRING_RUN);
      const stop = this.source[this.offset++];
      if (stop === '"') return text;
      if (this.offset >= this.source.length) this.fail('This string is never closed: a " is missing.', at);
      text += afterBackslash();
    }
  }

  private escape(): string {
    const coded = this.take(/u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}/y);
    if (coded)
      return String.fromCharCode(coded[0] === "u" ? Number.parseInt(coded.slice(1), 16) : Number.parseInt(coded, 8));
    const letter = this.source[this.offset++];
    const hint = `Write \\\\${letter} in a string, or use a regex literal such as #"\\${letter}".`;
    return ESCAPES.get(letter) ?? this.fail(`\\${letter} is not a string escape. ${hint}`, this.offset - 2);
  }

  private character(at: number): Form {
    const name = (this.source[this.offset++] ?? "") + this.take(TOKEN);
    const coded = /^u[0-9a-fA-F]{4}$/.test(name) ? String.fromCharCode(Number.parseInt(name.slice(1), 16)) : undefined;
    const text = name.length === 1 ? name : (CHARACTERS.get(name) ?? coded);
    return literal(Char.of(text ?? this.fail(`\\${name.slice(0, 40)} is not a character.`, at)), at);
  }

  private hashed(at: number): Form {
    const next = this.source[this.offset++] ?? "";
    if (next === "{") return this.collection("set", at);
    if (next === "(") return this.shorthandFn(at);
    if (next === "'") return this.form();
    if (next === '"')
      return literalCall(
        "re-pattern",
        at,
        literal(
          this.text(at, () => `\\${this.source[this.offset++]}`),
          at,
        ),
      );
    const tag = next + this.take(TOKEN);
    if (next === ":") return this.namespacedMap(tag.slice(1), at);
    const symbolic = next === "#" ? SYMBOLIC.get(tag.slice(1)) : undefined;
    if (symbolic !== undefined) return literal(symbolic, at);
    return literalCall(TAGS.get(tag) ?? this.fail(`#${tag.slice(0, 40)} is not supported.`, at), at, this.form());
  }

  private namespacedMap(namespace: string, at: number): Form {
    const map = this.form();
    if (map.kind !== "map") return this.fail("A map must follow #:namespace.", at);
    const items = map.items.map((item, index) => {
      const name = index % 2 === 0 ? keywordName(item) : undefined;
      return name === undefined || name.includes("/")
        ? item
        : literal(new Keyword(`${namespace}/${name}`, true), item.at);
    });
    return { ...map, items };
  }

  private shorthandFn(at: number): Form {
    if (this.shorthand) this.fail("#(…) cannot be nested. Write the inner one as (fn [x] …).", at);
    const seen = { highest: 0, rest: false };
    this.shorthand = seen;
    const body = this.collection("list", at);
    this.shorthand = undefined;
    const names = Array.from({ length: seen.highest }, (_, index) => `%${index + 1}`);
    const params = [...names, ...(seen.rest ? ["&", "%&"] : [])].map((name) => symbol(name, at));
    return call("fn", at, vector(params, at), body);
  }

  private atom(token: string, at: number): Form {
    if (/^[+-]?\d/.test(token)) return this.number(token, at);
    const constant = CONSTANTS.get(token);
    if (constant !== undefined) return literal(constant, at);
    if (token[0] === ":") {
      const name = token.startsWith("::") ? `user/${token.slice(2)}` : token.slice(1);
      return literal(new Keyword(interned(name) || this.fail("A keyword needs a name after its colon.", at), true), at);
    }
    if (!this.shorthand || !/^%(&|[1-9]\d?)?$/.test(token)) return symbol(token, at);
    if (token === "%&") this.shorthand.rest = true;
    else this.shorthand.highest = Math.max(this.shorthand.highest, Number(token.slice(1) || 1));
    return symbol(token === "%" ? "%1" : token, at);
  }

  private number(token: string, at: number): Form {
    const integer = /^([+-]?)(?:0([0-7]+)|(0[xX][\da-fA-F]+|\d+))N?$/.exec(token);
    if (integer) {
      const magnitude = BigInt(integer[2] ? `0o${integer[2]}` : integer[3]);
      return literal(narrowInteger(integer[1] === "-" ? -magnitude : magnitude), at);
    }
    const [, sign, radix, digits] = /^([+-]?)([2-9]|[12]\d|3[0-6])r([\da-z]{1,64})$/i.exec(token) ?? [];
    const places = [...(digits ?? "")].map((digit) => Number.parseInt(digit, Number(radix)));
    if (digits && !places.some(Number.isNaN)) {
      const magnitude = places.reduce((total, place) => total * BigInt(radix) + BigInt(place), 0n);
      return literal(narrowInteger(sign === "-" ? -magnitude : magnitude), at);
    }
    const decimal = /^([+-]?\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)(M?)$/.exec(token);
    if (decimal)
      return decimal[2] ? literalCall("bigdec", at, literal(decimal[1], at)) : literal(float(Number(token)), at);
    const ratio = /^([+-]?\d+)\/(\d+)$/.exec(token);
    if (ratio) return literalCall("/", at, this.number(ratio[1], at), this.number(ratio[2], at));
    return this.fail(`${token.slice(0, 40)} is not a number, and a name cannot start with a digit.`, at);
  }
}

export const read = (source: string): Form[] => new Reader(source).all();
