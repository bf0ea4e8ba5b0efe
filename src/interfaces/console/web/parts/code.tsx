import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Excerpt } from "../../views.ts";
import { count } from "../format.ts";
import { Long, visible } from "./text.tsx";

// Colouring takes any text, also a program that does not parse or has been cut short, so it is not the reader's job.

const STRING = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"?`;
const SYMBOL = String.raw`[^\s,;"()\[\]{}]`;
const FORMS = "def|defn|fn|let|if|if-let|when|when-let|cond|case|do|doseq|for|loop|recur|try|catch|return|fail|->>?";
const LISP = new RegExp(
  [
    `(?<string>${STRING}|\\\\.)`,
    "(?<comment>;.*)",
    `(?<key>:${SYMBOL}+)`,
    `(?<effect>(?:tool|agent\\.\\w+)/${SYMBOL}+|llm-query)`,
    `(?<number>-?\\d${SYMBOL}*)`,
    `(?<form>(?:${FORMS}|nil|true|false)(?!${SYMBOL}))`,
    `${SYMBOL}+`,
  ].join("|"),
  "g",
);
const JSON_TOKENS = new RegExp(`(?<string>${STRING})(?<key>:)?|(?<number>[-\\d][\\d.e+-]*|true|false|null)`, "g");
/** Past this, a text is left plain, since an element for each token would make the page slow. */
const MOST_COLOURED = 30_000;

type Token = [kind: string | undefined, text: string];

function tokensOf(text: string, pattern: RegExp): Token[] {
  const tokens: Token[] = [];
  let end = 0;
  for (const match of text.length > MOST_COLOURED ? [] : text.matchAll(pattern)) {
    const [kind] = Object.entries(match.groups ?? {}).findLast(([, found]) => found !== undefined) ?? [];
    if (!kind) continue;
    tokens.push([undefined, text.slice(end, match.index)], [kind, match[0]]);
    end = match.index + match[0].length;
  }
  return [...tokens, [undefined, text.slice(end)]];
}

const painted = (tokens: Token[]): ComponentChildren =>
  tokens.map(([kind, text], index) =>
    kind ? (
      <span key={index} class={`t-${kind}`}>
        {visible(text)}
      </span>
    ) : (
      visible(text)
    ),
  );

const json = (text: string): ComponentChildren => painted(tokensOf(text, JSON_TOKENS));

export const InlineValue = ({ excerpt }: { excerpt: Excerpt }) => (
  <code class="value">
    <Long excerpt={excerpt}>{json}</Long>
  </code>
);

export const Value = ({ excerpt }: { excerpt: Excerpt }) => (
  <pre class="block">
    <Long excerpt={excerpt}>{json}</Long>
  </pre>
);

export const Prose = ({ excerpt }: { excerpt: Excerpt }) => (
  <pre class="block prose">
    <Long excerpt={excerpt}>{(text) => visible(text.replaceAll("\r\n", "\n"))}</Long>
  </pre>
);

function linesOf(source: string): Token[][] {
  const lines: Token[][] = [[]];
  for (const [kind, text] of tokensOf(source.trimEnd().replaceAll("\r\n", "\n"), LISP)) {
    const [first, ...rest] = text.split("\n");
    lines[lines.length - 1].push([kind, first]);
    for (const piece of rest) lines.push([[kind, piece]]);
  }
  return lines;
}

interface ProgramProps {
  source: Excerpt;
  /** How many writes each line asks for. */
  marks?: Record<number, number>;
  errorLine?: number | undefined;
  /** Each line's element has this and its number as its id. */
  anchor?: string;
}

export function Program({ source, marks = {}, errorLine, anchor }: ProgramProps) {
  const line = (tokens: Token[], number: number) => (
    <span
      key={number}
      id={anchor && anchor + number}
      tabIndex={marks[number] ? -1 : undefined}
      class={`line ${marks[number] ? "writes" : number === errorLine ? "fails" : ""}`}
    >
      <span class="number" data-number={number} />
      <span class="source">{painted(tokens)}</span>
      {marks[number] && <span class="mark">+{count(marks[number])}</span>}
    </span>
  );
  return (
    <pre class="block program">
      <Long excerpt={source}>{(text) => linesOf(text).map((tokens, index) => line(tokens, index + 1))}</Long>
    </pre>
  );
}

export function Copyable({ text }: { text: string }) {
  const [isCopied, setCopied] = useState(false);
  const copy = (): Promise<void> => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <span class="copyable">
      <code>{visible(text)}</code>
      {navigator.clipboard && (
        <button type="button" onClick={copy} onBlur={() => setCopied(false)}>
          {isCopied ? "Copied" : "Copy"}
        </button>
      )}
    </span>
  );
}
