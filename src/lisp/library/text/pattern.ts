import { raise } from "../../errors.ts";
import { allocate, machine, spend } from "../../machine.ts";
import { recent } from "../../recent.ts";
import { Opaque, type Value } from "../../values/types.ts";
import { joinText, scanned } from "../operands.ts";
import { type Translation, translate } from "./java-regex.ts";
import { TextBuilder } from "./text-builder.ts";

const SURROGATE = /[\ud800-\udfff]/;
const BEYOND_ASCII = /[\x80-\uffff]/;
const NEWLINES = "\n\r\x85\u2028\u2029";
/** A pattern that matches one fixed text: a quotation, or plain and escaped characters. */
const LITERAL = /^(?:\\Q([^\\\ud800-\udfff]+)\\E|((?:[^\\^$.|?*+()[\]{}\ud800-\udfff]|\\[!-/:-@[-`{-~]){1,20}))$/;

/** A search finds the next match; the others must match at the start, or match the whole text. */
export type Anchoring = "search" | "start" | "whole";

export class Pattern extends Opaque {
  /** A regex literal is a call of `re-pattern`, which a loop repeats. */
  private static readonly compile = recent((text) => new Pattern(text));
  readonly typeName = "Pattern";
  readonly source: string;
  readonly translation: Translation;
  /** The only text that it matches, where that is plain to see. */
  readonly literal: string | undefined;
  private readonly unicodeTest: RegExp;
  private readonly compiled: Record<Anchoring, RegExp[]> = { search: [], start: [], whole: [] };

  private constructor(source: string) {
    super();
    allocate(source.length * 200);
    this.source = source;
    const [, quoted, escaped] = LITERAL.exec(source) ?? [];
    this.literal = quoted ?? escaped?.replace(/\\(.)/g, "$1");
    this.unicodeTest = /\\b/i.test(source) ? BEYOND_ASCII : SURROGATE;
    this.translation = translate(source, { needsUnicode: false, endsWithNewline: false });
    this.regexFor("", "search");
  }

  static of(source: Value): Pattern {
    return source instanceof Pattern ? source : Pattern.compile(scanned(source));
  }

  regexFor(text: string, anchoring: Anchoring): RegExp {
    const needsUnicode = this.unicodeTest.test(text);
    const last = text.charCodeAt(text.length - 1);
    const endsWithNewline = (last < 32 || last > 127) && NEWLINES.includes(text[text.length - 1]);
    const variant = Number(needsUnicode) * 2 + Number(endsWithNewline);
    const known = this.compiled[anchoring][variant];
    if (known) return known;
    const { source, flags } = variant ? translate(this.source, { needsUnicode, endsWithNewline }) : this.translation;
    try {
      const regex = new RegExp(
        anchoring === "whole" ? `(?:${source})$` : source,
        flags + (anchoring === "search" ? "g" : "y"),
      );
      this.compiled[anchoring][variant] = regex;
      return regex;
    } catch (error) {
      const problem = (error as Error).message.split(": ").at(-1);
      return raise("PatternSyntaxException", `${problem} in the regex ${this.source.slice(0, 80)}`);
    }
  }

  toText(): string {
    return this.source;
  }

  override toSource(): string {
    return `#"${this.source.replace(/\\[\s\S]|"/g, (text) => (text === '"' ? '\\"' : text))}"`;
  }
}

/** A pattern at work on one text. */
export class Matcher extends Opaque {
  readonly typeName = "Matcher";
  readonly pattern: Pattern;
  readonly text: string;
  match: RegExpExecArray | null = null;
  from = 0;
  private searcher: RegExp | undefined;
  /** A matcher serves one replacement, so its template is split once. */
  private templateParts: string[] | undefined;

  constructor(pattern: Value, text: Value) {
    super();
    this.pattern = Pattern.of(pattern);
    this.text = scanned(text);
  }

  find(anchoring: Anchoring = "search"): boolean {
    const searches = anchoring === "search";
    if (searches) this.searcher ??= this.pattern.regexFor(this.text, anchoring);
    const regex = (searches && this.searcher) || this.pattern.regexFor(this.text, anchoring);
    regex.lastIndex = searches ? this.from : 0;
    spend(8);
    this.match = regex.exec(this.text);
    if (!this.match) return false;
    const end = regex.lastIndex;
    this.from = this.match[0] ? end : end + ((this.text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
    return true;
  }

  get found(): RegExpExecArray {
    return this.match ?? raise("IllegalStateException", "No match found");
  }

  numberOf(group: number | string): number {
    const { names, groups } = this.pattern.translation;
    if (typeof group === "number") return groups[group] ?? raise("IndexOutOfBoundsException", `No group ${group}`);
    return groups[names.get(group) ?? raise("IllegalArgumentException", `No group with name <${group}>`)];
  }

  group(group: number | string): string | null {
    return this.found[this.numberOf(group)] ?? null;
  }

  /** What Clojure gives for a match: its text, or a vector of that and the groups. */
  groups(): Value {
    const { found } = this;
    const { groups } = this.pattern.translation;
    return groups.length === 1 ? found[0] : groups.map((number) => found[number] ?? null);
  }

  /** Fills in Java's replacement syntax, in which `$` names a group and a backslash quotes. */
  expand(template: string): string {
    if (!template.includes("$") && !template.includes("\\")) return template;
    const groupCount = this.pattern.translation.groups.length;
    this.templateParts ??= scanned(template).split(/(\\[\s\S]?|\$(?:\d+|\{\w+\})?)/);
    const parts = this.templateParts.map((part, index) => {
      if (index % 2 === 0) return part;
      if (part.length === 1) {
        const problem = part === "$" ? "Illegal group reference" : "character to be escaped is missing";
        raise("IllegalArgumentException", problem, "Wrap a literal replacement in (str/re-quote-replacement s).");
      }
      if (part[0] === "\\") return part[1];
      if (part[1] === "{") return this.group(part.slice(2, -1)) ?? "";
      let end = 2;
      while (end < part.length && Number(part.slice(1, end + 1)) < groupCount) end++;
      return (this.group(Number(part.slice(1, end))) ?? "") + part.slice(end);
    });
    return joinText(parts);
  }

  /** The text between the matches, one piece more than there are matches. `onMatch` says whether to go on. */
  around(onMatch: () => boolean): string[] {
    const pieces: string[] = [];
    let end = 0;
    for (let more = true; more && this.find(); more = onMatch()) {
      allocate(pieces.length * 48, 48);
      pieces.push(this.text.slice(end, this.found.index));
      end = this.found.index + this.found[0].length;
    }
    pieces.push(this.text.slice(end));
    return pieces;
  }

  /** The text with what `fill` gives in place of the first match, or of all. */
  replace(fill: () => string, all: boolean): string {
    const replaced = new TextBuilder();
    let end = 0;
    for (let more = true; more && this.find(); more = all) {
      const { found } = this;
      replaced.add(this.text.slice(end, found.index) + fill());
      end = found.index + found[0].length;
    }
    return replaced.finish() + this.text.slice(end);
  }

  toText(): string {
    return `pattern=${this.pattern.source}`;
  }
}

export function replaceMatches(matcher: Matcher, template: string, all: boolean): string {
  const { pattern, text } = matcher;
  // The engine does it all in one call, where the template is literal and the result cannot be large.
  if (all && (text.length + 1) * template.length < 2 ** 20 && !template.includes("$") && !template.includes("\\")) {
    allocate(text.length * (template.length + 1));
    return text.replace(pattern.regexFor(text, "search"), template);
  }
  return matcher.replace(() => matcher.expand(template), all);
}

const PIECE_BYTES = 32;

/** Below this, the native `split` takes longer to start than a loop takes to finish. */
const SHORT_TEXT = 128;

function splitShort(text: string, separator: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (let end = text.indexOf(separator); end >= 0; end = text.indexOf(separator, start)) {
    pieces.push(text.slice(start, end));
    start = end + separator.length;
  }
  pieces.push(text.slice(start));
  spend(pieces.length);
  return pieces;
}

function splitAt(text: string, separator: string): string[] {
  if (text.length < SHORT_TEXT) return splitShort(text, separator);
  const pieces = text.split(separator, Math.min(machine.running.memoryBytes / PIECE_BYTES + 1, 2 ** 26));
  allocate(pieces.length < 2 ** 26 ? pieces.length * PIECE_BYTES : Infinity);
  return pieces;
}

function splitAround(matcher: Matcher, limit: number): string[] {
  // An empty match at the very start makes no piece.
  if (!matcher.find() || matcher.found.index > 0 || matcher.found[0]) matcher.from = 0;
  let cuts = 0;
  return matcher.around(() => ++cuts !== limit - 1);
}

/** Java's `split`: a limit of 0 drops empty strings from the end, and a positive one bounds the count. */
export function split(text: Value, pattern: Value, limit = 0): string[] {
  const matcher = new Matcher(pattern, text);
  if (limit === 1 || text === "") return [matcher.text];
  const { literal } = matcher.pattern;
  const pieces = literal !== undefined && limit <= 0 ? splitAt(matcher.text, literal) : splitAround(matcher, limit);
  while (limit === 0 && pieces.at(-1) === "") pieces.pop();
  return pieces;
}

export const quotePattern = (text: string): string => `\\Q${text.replaceAll("\\E", "\\E\\\\E\\Q")}\\E`;
