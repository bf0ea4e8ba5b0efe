import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { allocate, spend } from "../../machine.ts";
import { isInteger, toNumber } from "../../values/numbers.ts";
import { toDisplay, toSource } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import { truthy, type Value } from "../../values/types.ts";
import { print } from "../control.ts";
import { inRadix } from "../numeric/parsing.ts";
import { joinText, scanned } from "../operands.ts";
import { format, grouped } from "./format.ts";
import { cardinal, ordinal, roman } from "./numerals.ts";

interface Directive {
  written: string;
  letter: string;
  /** Numbers, and characters without their quote. One that was left out is undefined. */
  params: (string | undefined)[];
  colon: boolean;
  at: boolean;
  /** What `~{`, `~[` or `~(` encloses, split at each `~;`. */
  clauses: Piece[][];
}
type Piece = string | Directive;

const TOKEN = /[^~]+|~((?:[\d,#]|'.)*)([:@]*)([\s\S]?)/g;
/** Starts the clause that follows `~:;`. Parsing gives no other empty text. */
const OTHERWISE = "";
const CLOSERS: Record<string, string> = { "{": "}", "[": "]", "(": ")" };
const RADIXES: Record<string, number> = { d: 10, b: 2, o: 8, x: 16 };

function refuse(written: string): never {
  const hint = "It has ~a ~s ~d ~b ~o ~x ~f ~$ ~r ~p ~c ~% ~~ ~^ ~{…~} ~[…~] and ~(…~). Otherwise use format.";
  return raise("IllegalArgumentException", `cl-format cannot follow ${written.slice(0, 40)} here.`, hint);
}

function parse(tokens: Iterator<RegExpMatchArray>, opener?: string): Piece[][] {
  const clauses: Piece[][] = [[]];
  for (let token = tokens.next(); !token.done; token = tokens.next()) {
    spend(10);
    const [written, given, flags, name] = token.value;
    const letter = name?.toLowerCase();
    if (opener && letter === CLOSERS[opener] && !flags) return clauses;
    if (opener === "[" && /^~:?;$/.test(written)) clauses.push(flags ? [OTHERWISE] : []);
    else if (letter === undefined) clauses[clauses.length - 1].push(written);
    else {
      if (given.includes("#") && written !== "~#[" && !given.includes("'#")) refuse(written);
      const params = [...`${given},`.matchAll(/(?:'(.)|(\d*)),/g)].map(
        ([, char, digits]) => char ?? (digits || undefined),
      );
      const inner = letter in CLOSERS ? parse(tokens, letter) : [];
      clauses[clauses.length - 1].push({
        written,
        letter,
        params,
        colon: flags.includes(":"),
        at: flags.includes("@"),
        clauses: inner,
      });
    }
  }
  return opener ? refuse(`~${opener}, which is never closed,`) : clauses;
}

class Arguments {
  used = 0;
  readonly values: readonly Value[];

  constructor(values: readonly Value[]) {
    this.values = values;
  }

  get areOver(): boolean {
    return this.used >= this.values.length;
  }

  next(): Value {
    return this.areOver
      ? raise("IllegalArgumentException", "Not enough arguments for format definition")
      : this.values[this.used++];
  }

  nextInteger(): number {
    const value = this.next();
    return Number.isSafeInteger(value) ? (value as number) : wrongType("an integer", value);
  }
}

function padded(text: string, width = "0", fill = " ", onLeft = true): string {
  allocate(Number(width) || 0);
  return onLeft ? text.padStart(Number(width), fill) : text.padEnd(Number(width), fill);
}

function whole(value: Value, { letter, params, colon, at }: Directive): string {
  if (!isInteger(value)) return padded(toDisplay(value), params[0], params[1]);
  const digits = inRadix(value < 0 ? -value : value, RADIXES[letter]);
  return padded((value < 0 ? "-" : at ? "+" : "") + (colon ? grouped(digits) : digits), params[0], params[1]);
}

const withPlaces = (value: Value, places: string, at: boolean): string =>
  format(`%${at ? "+" : ""}.${places}f`, [value]);

/** The text of a directive that encloses nothing, or undefined if it is not one that is offered. */
function simple(directive: Directive, args: Arguments): string | undefined {
  const { letter, params, colon, at } = directive;
  const [first, second, third] = params;
  if (letter in RADIXES && params.length <= 2 && (letter === "d" || !colon)) return whole(args.next(), directive);
  if ((letter === "a" || letter === "s") && !second && !third)
    return padded((letter === "a" ? toDisplay : toSource)(args.next()), first, params[3], at);
  if (letter === "f" && second && params.length === 2)
    return padded(withPlaces(args.next(), second, at) + (second === "0" ? "." : ""), first);
  if (letter === "$" && !second && !colon) return padded(withPlaces(args.next(), first ?? "2", at), third, params[3]);
  if (letter === "%" || letter === "~") return padded("", first ?? "1", letter === "%" ? "\n" : "~");
  if (params.length > 1 || first !== undefined) return undefined;
  if (letter === "r" && !(at && colon)) return (at ? roman : colon ? ordinal : cardinal)(args.nextInteger());
  if (letter === "c" && !at && !colon) return toDisplay(args.next());
  if (letter !== "p") return undefined;
  if (colon && args.used > 0) args.used--;
  return args.next() === 1 ? (at ? "y" : "") : at ? "ies" : "s";
}

function iterate({ written, clauses: [body], colon, at, params }: Directive, outer: Arguments, out: string[]): void {
  const args = at ? outer : new Arguments(toArray(outer.next()));
  for (let left = Number(params[0] ?? Infinity); left > 0 && !args.areOver; left--) {
    const before = args.used;
    if (!write(body, colon ? new Arguments(toArray(args.next())) : args, out) && !colon) return;
    if (args.used === before) refuse(`${written}, which uses no argument,`);
  }
}

function choose({ written, clauses, colon, at, params }: Directive, args: Arguments): Piece[] {
  if (params[0] !== undefined) refuse(written);
  const value = written === "~#[" ? args.values.length - args.used : args.next();
  if (at && truthy(value)) args.used--;
  return (
    clauses[at ? Number(!truthy(value)) : colon ? Number(truthy(value)) : toNumber(value)] ??
    clauses.find(([piece]) => piece === OTHERWISE) ??
    []
  );
}

function recased(text: string, { colon, at }: Directive): string {
  if (colon && at) return text.toUpperCase();
  const lower = text.toLowerCase();
  return colon || at
    ? lower.replace(colon ? /(?<![\p{L}\d])\p{L}/gu : /\p{L}/u, (letter) => letter.toUpperCase())
    : lower;
}

/** Gives false when a `~^` found no arguments left. */
function write(pieces: Piece[], args: Arguments, out: string[]): boolean {
  for (const piece of pieces) {
    allocate(out.length * 32, 128);
    if (typeof piece === "string") out.push(piece);
    else if (piece.written === "~^") {
      if (args.areOver) return false;
    } else if (piece.letter === "{") iterate(piece, args, out);
    else if (piece.letter === "[") {
      if (!write(choose(piece, args), args, out)) return false;
    } else if (piece.letter === "(") {
      const inner: string[] = [];
      write(piece.clauses[0], args, inner);
      out.push(recased(joinText(inner), piece));
    } else out.push(simple(piece, args) ?? refuse(piece.written));
  }
  return true;
}

export const clFormat = define(
  "clojure.pprint/cl-format",
  "[destination template & args]",
  "Common Lisp's format, with its commonest directives. It gives the text if destination is nil, and else prints it.",
  (destination: Value, template: Value, ...args: Value[]) => {
    const out: string[] = [];
    write(parse(scanned(template).matchAll(TOKEN))[0], new Arguments(args), out);
    return truthy(destination) ? print(joinText(out)) : joinText(out);
  },
  { aliases: ["cl-format", "pp/cl-format", "pprint/cl-format"] },
);
