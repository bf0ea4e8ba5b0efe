import type { SCALARS } from "./type.ts";

// The grammar of parse.ts, for the compiler: it makes the same tree from a signature that is a string literal. Each rule
// gives `[what it read, the rest of the text]`, or the problem as a string, or `TooLarge`.

/** Past these the compiler would give up with an error of its own, so the signature is left unread. */
type MostDepth = 12;
type MostItems = 500;
type TooLarge = undefined;

type Characters<Text, Found = never> = Text extends `${infer First}${infer Rest}`
  ? Characters<Rest, Found | First>
  : Found;

type Space =
  Characters<", \t\n\v\f\r\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff">;
/** The compiler cannot ask what is a letter, so any character outside ASCII may be part of a name. */
type Mark = Characters<"!\"#%&'()*+/:;<=>?[\\]^`{|}~">;
type Digit = Characters<"0123456789">;

type StartsName<Text> = Text extends `${infer First}${string}`
  ? First extends Space | Mark | "-" | "."
    ? false
    : true
  : false;

type Word<Text, Read extends string> = Text extends `${infer First}${infer Rest}`
  ? First extends Space | Mark
    ? [Read, Text]
    : Text extends `->${string}`
      ? [Read, Text]
      : Word<Rest, `${Read}${First}`>
  : [Read, ""];

type Digits<Text, Read extends string> = Text extends `${infer First extends Digit}${infer Rest}`
  ? Digits<Rest, `${Read}${First}`>
  : [Read, Text];

/** With its escapes undone. A string that cannot be read is a lone quote, which no rule accepts. */
type Quoted<Text, Read extends string = ""> = Text extends `${infer Body}"${infer Rest}`
  ? Body extends `${infer Plain}\\${string}`
    ? Text extends `${Plain}\\${infer Escaped extends '"' | "\\"}${infer After}`
      ? Quoted<After, `${Read}${Plain}${Escaped}`>
      : ['"', Text]
    : `${Read}${Body}` extends `${string}${"\t" | "\n" | "\r"}${string}`
      ? ['"', Text]
      : [`"${Read}${Body}"`, Rest]
  : ['"', Text];

type Token<Text> = Text extends `${infer First}${infer Rest}`
  ? First extends Space
    ? Token<Rest>
    : First extends '"'
      ? Quoted<Rest>
      : First extends "-"
        ? Rest extends `>${infer After}`
          ? ["->", After]
          : Digits<Rest, "-">
        : StartsName<First extends ":" ? Rest : Text> extends true
          ? Word<Rest, First>
          : [First, Rest]
  : ["", ""];

type Expected<What extends string, Text> =
  Token<Text> extends [infer Found extends string, unknown]
    ? `expected ${What}, found ${Found extends "" ? "the end" : Found}.`
    : never;

type Bare<Text> = Text extends `:${infer Name}` ? Name : Text;

type Integer<Text> = Text extends `${infer Value extends number}` ? Value : number;

/** A token as the value of an enum, in a tuple that is empty if it is none. */
type Value<Text> = Text extends `"${infer Body}"`
  ? [Body]
  : Digits<Text extends `-${infer Rest}` ? Rest : Text, ""> extends [`${Digit}${string}`, ""]
    ? [Integer<Text>]
    : StartsName<Bare<Text>> extends true
      ? [Bare<Text>]
      : [];

type Enumeration<Text, Values extends unknown[] = []> = Values["length"] extends MostItems
  ? TooLarge
  : Token<Text> extends [infer First, infer Rest]
    ? Value<First> extends [infer Read]
      ? Token<Rest> extends ["]", infer After]
        ? [{ kind: "enum"; values: [...Values, Read] }, After]
        : Enumeration<Rest, [...Values, Read]>
      : Expected<"a value", Text>
    : never;

type Fields<Text, Closer extends string, Depth extends 0[], Read extends { name: unknown }[] = []> =
  Token<Text> extends [infer First, infer Rest]
    ? First extends Closer
      ? [{ kind: "object"; fields: Read }, Rest]
      : Read["length"] extends MostItems
        ? TooLarge
        : StartsName<Bare<First>> extends false
          ? Expected<`a field name or ${Closer}`, Text>
          : Bare<First> extends Read[number]["name"]
            ? `${Bare<First> & string} is declared twice.`
            : Alternatives<Rest, Depth> extends [infer Type, infer After]
              ? Token<After> extends ["?", infer Last]
                ? Fields<Last, Closer, Depth, [...Read, { name: Bare<First>; type: Type; optional: true }]>
                : Fields<After, Closer, Depth, [...Read, { name: Bare<First>; type: Type; optional: false }]>
              : Alternatives<Rest, Depth>
    : never;

type List<Item> = Item extends [infer Type, infer Rest]
  ? Token<Rest> extends ["]", infer After]
    ? [{ kind: "list"; of: Type }, After]
    : Expected<"]", Rest>
  : Item;

type Single<Text, Depth extends 0[]> = Depth["length"] extends MostDepth
  ? TooLarge
  : Token<Text> extends [infer First, infer Rest]
    ? First extends "{"
      ? Fields<Rest, "}", [...Depth, 0]>
      : First extends ":enum"
        ? Token<Rest> extends ["[", infer After]
          ? Enumeration<After>
          : Expected<"[", Rest>
        : First extends "["
          ? Token<Rest> extends ["]", unknown]
            ? "a list needs the type of its items, as in [:any]."
            : List<Nullable<Alternatives<Rest, [...Depth, 0]>>>
          : First extends `:${infer Kind}`
            ? Kind extends (typeof SCALARS)[number]
              ? [{ kind: Kind }, Rest]
              : `:${Kind} is not a type.`
            : Expected<"a type such as :string", Text>
    : never;

type Alternatives<Text, Depth extends 0[], Options extends unknown[] = []> = Options["length"] extends MostItems
  ? TooLarge
  : Single<Text, Depth> extends [infer Type, infer Rest]
    ? Token<Rest> extends ["|", infer After]
      ? Alternatives<After, Depth, [...Options, Type]>
      : [Options extends [] ? Type : { kind: "union"; options: [...Options, Type] }, Rest]
    : Single<Text, Depth>;

type Nullable<Read> = Read extends [infer Type, infer Rest]
  ? Token<Rest> extends ["?", infer After]
    ? [{ kind: "union"; options: [Type, { kind: "nil" }] }, After]
    : Read
  : Read;

type Returning<Params, Read> = Read extends [infer Type, infer Rest]
  ? Token<Rest> extends ["", unknown]
    ? { params: Params; returns: Type }
    : Expected<"the end", Rest>
  : Read;

type AfterParams<Read> = Read extends [infer Params, infer Rest]
  ? Token<Rest> extends ["->", infer After]
    ? Returning<Params, Nullable<Alternatives<After, []>>>
    : Expected<"->", Rest>
  : Read;

/** `{ params, returns }`, or the problem, or undefined for a signature that is too large or not wholly known. */
export type ParsedSignature<Text extends string> = Text extends unknown
  ? Record<never, never> extends Record<Text, 0>
    ? undefined
    : Token<Text> extends ["(", infer Rest]
      ? AfterParams<Fields<Rest, ")", []>>
      : Returning<{ kind: "object"; fields: [] }, Nullable<Alternatives<Text, []>>>
  : never;
