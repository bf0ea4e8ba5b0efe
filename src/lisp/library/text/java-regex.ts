import { raise } from "../../errors.ts";
import { spend } from "../../machine.ts";

// Rewrites a Java pattern for V8. Flags are spelled out in the pattern, because Java scopes them and because V8's
// linear-time fallback refuses a pattern with the i flag. For that fallback's sake too, lookarounds and the u flag
// are used only where the pattern or the text needs them.

/** What is known of the text to be searched. */
export interface Subject {
  /** It has surrogate pairs, or letters beyond ASCII for a word boundary to see. */
  needsUnicode: boolean;
  endsWithNewline: boolean;
}

export interface Translation {
  source: string;
  flags: string;
  /** For each of Java's groups, from 0, its number in V8's pattern. */
  groups: number[];
  names: Map<string, number>;
}

const NEWLINES = "\\n\\r\\x85\\u2028\\u2029";
const WORD = "[\\p{L}\\p{Nd}_]";
const BOUNDARY = `(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD})`;
const CONTROLS = new Map(Object.entries({ t: "\t", n: "\n", r: "\r", f: "\f", a: "\x07", e: "\x1b" }));
const SHORTHANDS = new Map(
  Object.entries({
    d: "0-9",
    w: "\\w",
    s: " \\t-\\r",
    v: `\\x0b\\f${NEWLINES}`,
    h: " \\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000",
  }),
);
const UNICODE_SHORTHANDS = new Map(
  Object.entries({ d: "\\p{Nd}", w: "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}", s: "\\p{White_Space}" }),
);
const PROPERTIES = new Map(
  Object.entries({
    Lower: "a-z",
    Upper: "A-Z",
    ASCII: "\\x00-\\x7f",
    Alpha: "a-zA-Z",
    Digit: "0-9",
    Alnum: "a-zA-Z0-9",
    Punct: "!-\\/:-@\\[-`\\{-~",
    Graph: "!-~",
    Print: " -~",
    Blank: " \\t",
    Cntrl: "\\x00-\\x1f\\x7f",
    XDigit: "0-9a-fA-F",
    Space: " \\t-\\r",
    InCombiningDiacriticalMarks: "\\u0300-\\u036f",
    InBasicLatin: "\\x00-\\x7f",
    javaLowerCase: "\\p{Ll}",
    javaUpperCase: "\\p{Lu}",
    javaLetter: "\\p{L}",
    javaDigit: "\\p{Nd}",
    javaLetterOrDigit: "\\p{L}\\p{Nd}",
    javaWhitespace: "\\s",
    IsDigit: "\\p{Nd}",
  }),
);
const PROPERTY_OF_ITS_OWN =
  /^([A-Z][a-zC]?|Alphabetic|Letter|Lowercase|Uppercase|Punctuation|White_Space|Ideographic|Emoji\w*)$/;

function escaped(code: number): string {
  if (code > 0xffff) return `\\u{${code.toString(16)}}`;
  const character = String.fromCharCode(code);
  return /[a-zA-Z]/.test(character) ? character : `\\u${code.toString(16).padStart(4, "0")}`;
}

/** The members of a class, or a pattern for one character where a plain class cannot say it. */
type Members = string | { pattern: string };
const asPattern = (members: Members): string => (typeof members === "string" ? `[${members}]` : members.pattern);
const inverse = (members: Members): Members => ({
  pattern: typeof members === "string" ? `[^${members}]` : `(?:(?!${members.pattern})[^])`,
});

function union(parts: Members[]): Members {
  const plain = parts.filter((part) => typeof part === "string").join("");
  const others = parts.filter((part) => typeof part !== "string");
  return others.length === 0 ? plain : { pattern: `(?:${[plain, ...others].map(asPattern).join("|")})` };
}

class Translator {
  readonly names = new Map<string, number>();
  groupCount = 0;
  refersBackWithoutCase = false;
  private flags = "";
  private offset = 0;
  private hidden = 0;
  private readonly source: string;
  private readonly subject: Subject;

  constructor(source: string, subject: Subject) {
    this.source = source.replace(/\\Q([\s\S]*?)(?:\\E|$)|\\[\s\S]/g, (whole, quoted?: string) =>
      quoted === undefined ? whole : [...quoted].map((text) => `\\x{${text.codePointAt(0)?.toString(16)}}`).join(""),
    );
    this.subject = subject;
  }

  private fail(problem: string): never {
    return raise(
      "PatternSyntaxException",
      `${problem} near index ${this.offset} of the regex ${this.source.slice(0, 80)}`,
    );
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.offset;
    const match = pattern.exec(this.source);
    if (match) this.offset = pattern.lastIndex;
    return match;
  }

  private skipComments(): void {
    spend(4);
    if (this.flags.includes("x")) this.take(/(?:\s|#.*)*/y);
  }

  /** Groups are written as «name» and references as ‹name›, to be numbered once atomic groups have added theirs. */
  whole(): string {
    const pattern = this.alternatives();
    return this.offset < this.source.length ? this.fail("Unmatched closing ')'") : pattern;
  }

  private alternatives(): string {
    let pattern = "";
    for (
      this.skipComments();
      this.offset < this.source.length && this.source[this.offset] !== ")";
      this.skipComments()
    ) {
      pattern += this.take(/\|/y) ? "|" : this.quantified(this.atom());
    }
    return pattern;
  }

  private atomic(pattern: string): string {
    const name = `h${this.hidden++}`;
    return `(?:(?=«${name}»${pattern}))‹${name}›)`;
  }

  private quantified(atom: string): string {
    this.skipComments();
    const [, times, manner] = this.take(/([*+?]|\{\d+(?:,\d*)?\})([?+]?)/y) ?? [];
    if (!times) return atom;
    return manner === "+" ? this.atomic(`(?:${atom})${times}`) : `(?:${atom})${times}${manner}`;
  }

  private get end(): string {
    return this.subject.endsWithNewline ? `(?=(?:\\r\\n|(?<!\\r)\\n|[\\r\\x85\\u2028\\u2029])?$)` : "$";
  }

  private atom(): string {
    if (this.take(/\(/y)) return this.group();
    if (this.take(/\[/y)) return asPattern(this.characterClass());
    if (this.take(/\./y)) return this.flags.includes("s") ? "[^]" : `[^${NEWLINES}]`;
    const byLine = this.flags.includes("m");
    if (this.take(/\^/y)) return byLine ? `(?<![^${NEWLINES}])(?!$|(?<=\\r)\\n)` : "^";
    if (this.take(/\$/y)) return byLine ? `(?![^${NEWLINES}]|(?<=\\r)\\n)` : this.end;
    if (this.take(/[*+?{]/y)) this.fail(`Dangling meta character '${this.source[this.offset - 1]}'`);
    const anchor = this.take(/\\([AzZRbB])/y)?.[1];
    if (this.subject.needsUnicode && /^b$/i.test(anchor ?? "")) return `(?${anchor === "b" ? "=" : "!"}${BOUNDARY})`;
    if (anchor) return { A: "^", z: "$", Z: this.end, R: `(?:\\r\\n|[\\x0b\\f${NEWLINES}])` }[anchor] ?? `\\${anchor}`;
    const reference = this.take(this.groupCount > 9 ? /\\([1-9]\d?)|\\k<(\w+)>/y : /\\([1-9])|\\k<(\w+)>/y);
    if (reference) {
      this.refersBackWithoutCase ||= this.flags.includes("i");
      return `‹${reference[1] ?? this.names.get(reference[2]) ?? this.fail("No such named group")}›`;
    }
    const set = this.predefined();
    if (set !== undefined) return asPattern(set);
    const code = this.character();
    return this.flags.includes("i") ? `[${this.range(code, code)}]` : escaped(code);
  }

  private group(): string {
    const outer = this.flags;
    const [, on, off = "", scope] = this.take(/\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])/y) ?? [];
    if (scope) this.flags = [...(outer + on)].filter((flag) => !off.includes(flag)).join("");
    if (scope === ")") return "";
    const kind = scope ?? this.take(/\?(<?[=!]|>)/y)?.[1];
    const name = kind ? undefined : this.take(/\?<([a-zA-Z][a-zA-Z0-9]*)>/y)?.[1];
    const number = kind ? 0 : ++this.groupCount;
    if (name) this.names.set(name, number);
    const inner = this.alternatives();
    if (!this.take(/\)/y)) this.fail("Unclosed group");
    this.flags = outer;
    if (kind === ">") return this.atomic(inner);
    return kind ? `(?${kind}${inner})` : `«${number}»${inner})`;
  }

  private predefined(): Members | undefined {
    const [, shorthand, p, braced, letter] = this.take(/\\(?:([dwshvDWSHV])|([pP])(?:\{([\w=]+)\}|(\w)))/y) ?? [];
    const kind = shorthand ?? p;
    if (!kind) return undefined;
    const lower = kind.toLowerCase();
    const members = p
      ? this.property(braced ?? letter)
      : ((this.flags.includes("U") ? UNICODE_SHORTHANDS.get(lower) : undefined) ?? (SHORTHANDS.get(lower) as string));
    return kind === lower ? members : inverse(members);
  }

  private property(name: string): string {
    const bare = name.replace(/^(Is|In|\w+=)/, "");
    return PROPERTIES.get(name) ?? (PROPERTY_OF_ITS_OWN.test(bare) ? `\\p{${bare}}` : `\\p{Script=${bare}}`);
  }

  private character(): number {
    const pair = this.take(/\\u(d[89ab]..)\\u(d[c-f]..)/iy);
    if (pair) return String.fromCharCode(Number(`0x${pair[1]}`), Number(`0x${pair[2]}`)).codePointAt(0) as number;
    const coded = this.take(/\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|x\{([\da-fA-F]+)\}|0([0-3]?[0-7]{1,2})|c(.))/y);
    if (coded?.[5]) return coded[5].charCodeAt(0) ^ 64;
    if (coded) return coded[4] ? Number.parseInt(coded[4], 8) : Number.parseInt(coded[1] ?? coded[2] ?? coded[3], 16);
    const [, slash, text] = this.take(/(\\?)(.)/suy) ?? this.fail("Unclosed character class");
    const meant = slash && /[a-zA-Z0-9]/.test(text) ? CONTROLS.get(text) : text;
    if (meant === undefined || (!slash && text === "\\")) this.fail("Illegal or unsupported escape sequence");
    return meant.codePointAt(0) as number;
  }

  private range(from: number, to: number): string {
    if (to < from) this.fail("Illegal character range");
    let members = from === to ? escaped(from) : `${escaped(from)}-${escaped(to)}`;
    const lastWithCase = !this.flags.includes("i") ? -1 : /u/i.test(this.flags) ? 0x24ff : 0x7f;
    for (let code = from; code <= Math.min(to, lastWithCase); code++) {
      spend(1);
      const text = String.fromCharCode(code);
      const other = text === text.toLowerCase() ? text.toUpperCase() : text.toLowerCase();
      if (other !== text && other.length === 1) members += escaped(other.charCodeAt(0));
    }
    return members;
  }

  private member(): Members {
    if (this.take(/\[/y)) return this.characterClass();
    const set = this.predefined();
    if (set !== undefined) return set;
    const from = this.character();
    return this.range(from, this.take(/-(?![\][])/y) ? this.character() : from);
  }

  private characterClass(): Members {
    const negated = this.take(/\^/y);
    const operands: Members[][] = [[]];
    do {
      this.skipComments();
      if (this.take(/&&/y)) operands.push([]);
      operands[operands.length - 1].push(this.member());
      this.skipComments();
    } while (!this.take(/\]/y));
    const [first, ...rest] = operands.map(union);
    const required = rest.map((operand) => `(?=${asPattern(operand)})`).join("");
    const members = required ? { pattern: `(?:${required}${asPattern(first)})` } : first;
    return negated ? inverse(members) : members;
  }
}

export function translate(java: string, subject: Subject): Translation {
  const translator = new Translator(java, subject);
  const numbers = new Map([["0", 0]]);
  const source = translator
    .whole()
    .replace(/«(\w+)»/g, (_, name: string) => {
      numbers.set(name, numbers.size);
      return "(";
    })
    .replace(/‹(\w+)›/g, (_, name: string) => (numbers.has(name) ? `(?:\\${numbers.get(name)})` : "[]"));
  const unicode = subject.needsUnicode || /\\[pu]\{/.test(source);
  return {
    source,
    flags: (unicode ? "u" : "") + (translator.refersBackWithoutCase ? "i" : ""),
    groups: Array.from({ length: translator.groupCount + 1 }, (_, group) => numbers.get(String(group)) as number),
    names: translator.names,
  };
}
