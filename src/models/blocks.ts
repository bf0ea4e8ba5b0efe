/** A piece of code in a reply. One with no `label` stood bare in the prose. */
export interface Block {
  label?: string;
  code: string;
}

/** What a reply is searched for. */
export interface Notation {
  /** Fence labels whose content is read as code, so that a fence or a tag inside one of its strings is only text. */
  labels: RegExp;
  /** Source of a pattern for the bracket with which bare code starts. */
  bare: string;
}

const TAG = "(?:think|thinking|thought|reasoning|scratchpad)";
export const REASONING_OPENER = `<${TAG}>`;
export const REASONING_CLOSER = `</${TAG}>`;
const FENCE = "`{3,}|~{3,}";

/** Reasoning is full of brackets and semicolons, so outside a fence a comment does not hide the tag that ends it. */
const BARE_COMMENT = `;[^\\n]*?(?=\\n|$|${REASONING_CLOSER})`;
const tokens = (comment: string): RegExp =>
  new RegExp(`"|\\\\.|${comment}|[()[\\]{}]|${FENCE}|${REASONING_CLOSER}`, "gi");
const [FENCED_TOKEN, BARE_TOKEN] = [tokens(";[^\\n]*"), tokens(BARE_COMMENT)];
const CLOSER = new RegExp(REASONING_CLOSER, "i");
const STRING_TOKEN = /\\[\s\S]|"/g;
const PLAIN_END = new RegExp(`^[ \\t]*(?:${FENCE})|${REASONING_CLOSER}`, "gim");
const LABEL = /[ \t]*([a-z][\w+#.-]*)?[ \t]*/iy;
const STARTS_CODE = /[\n([{;"]/;
const GAP = new RegExp(`\\s+|${BARE_COMMENT}`, "iy");

/** A quote that is never closed makes its scan run to the end of the reply. Bounding those keeps the whole linear. */
const MOST_BROKEN_STRINGS = 8;

function find(pattern: RegExp, text: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(text);
}

const after = (match: RegExpExecArray): number => match.index + match[0].length;

function stringEnd(text: string, from: number): number | undefined {
  let token = find(STRING_TOKEN, text, from);
  while (token && token[0] !== '"') token = find(STRING_TOKEN, text, after(token));
  return token ? after(token) : undefined;
}

function startsLine(text: string, at: number): boolean {
  let before = at - 1;
  while (text[before] === " " || text[before] === "\t") before--;
  return before < 0 || text[before] === "\n" || text[before] === ">";
}

class Scanner {
  private readonly text: string;
  private readonly notation: Notation;
  /** Undefined stands for a fence that was never closed, or for code whose end is in doubt. */
  private readonly found: (Block | undefined)[] = [];
  private brokenStrings = 0;

  constructor(text: string, notation: Notation) {
    this.text = text;
    this.notation = notation;
  }

  scan(): Block[] | undefined {
    const { text, found } = this;
    const landmark = new RegExp(
      `(${FENCE})|(${REASONING_OPENER})|(${REASONING_CLOSER})|(${this.notation.bare})|\`</?${TAG}>\``,
      "gim",
    );
    let beforeReasoning: number | undefined;
    for (let mark = find(landmark, text, 0); mark; ) {
      const [, fence, opener, closer, bare] = mark;
      let next = after(mark);
      if (fence) next = this.fenced(mark);
      else if (bare) next = this.bare(next - 1);
      else if (opener) beforeReasoning ??= found.length;
      // Some chat templates put the opening tag in the prompt, so all that precedes a lone closer is a draft.
      else if (closer) [found.length, beforeReasoning] = [beforeReasoning ?? 0, undefined];
      if (this.brokenStrings > MOST_BROKEN_STRINGS) return undefined;
      mark = find(landmark, text, next);
    }
    return beforeReasoning === undefined && !found.includes(undefined) ? (found as Block[]) : undefined;
  }

  /** Where code stops: at a fence or a closing tag outside its strings, or with `oneForm`, when its brackets close. */
  private codeEnd(from: number, oneForm: boolean): number {
    const { text } = this;
    const pattern = oneForm ? BARE_TOKEN : FENCED_TOKEN;
    let depth = 0;
    let strings = 0;
    for (let token = find(pattern, text, from); token; ) {
      const [first] = token[0];
      let next: number | undefined = after(token);
      if (first === '"') [next, strings] = [stringEnd(text, next), strings + 1];
      else if ("`~<".includes(first)) return token.index;
      else if ("([{".includes(first)) depth++;
      else if (")]}".includes(first) && --depth === 0 && oneForm) return next;
      token = next === undefined ? null : find(pattern, text, next);
    }
    if (strings === 0) return text.length;
    // A stray quote has swallowed the end. Code that is cut there stops inside a string, so it cannot be read or run.
    this.brokenStrings++;
    return this.plainEnd(from);
  }

  private plainEnd(from: number): number {
    const end = find(PLAIN_END, this.text, from);
    return end ? after(end) - end[0].trimStart().length : this.text.length;
  }

  private fenced(opener: RegExpExecArray): number {
    const { text } = this;
    const info = find(LABEL, text, after(opener)) as RegExpExecArray;
    const label = info[1]?.toLowerCase() ?? "";
    let start = after(info);
    if (!STARTS_CODE.test(text[start] ?? "\n")) {
      if (!startsLine(text, opener.index)) return start;
      start = text.indexOf("\n", start) + 1 || text.length;
    }
    const end = this.notation.labels.test(label) ? this.codeEnd(start, false) : this.plainEnd(start);
    let next = end;
    while (text[next] === opener[0][0]) next++;
    // A fence with a label opens the next block, so this one was abandoned.
    const isClosed = next > end && !/[a-z]/i.test(text[next] ?? "");
    this.found.push(isClosed ? { label, code: text.slice(start, end).trim() } : undefined);
    return isClosed ? next : end;
  }

  /** Forms with only space and comments between them are one block. */
  private bare(start: number): number {
    const { text } = this;
    for (let from = start; ; ) {
      const end = this.codeEnd(from, true);
      from = end;
      for (let gap = find(GAP, text, from); gap; gap = find(GAP, text, from)) from = after(gap);
      if (/[([{)\]}]/.test(text[from] ?? "") && this.brokenStrings <= MOST_BROKEN_STRINGS) continue;
      const code = text.slice(start, end).trim();
      // Stray quotes in prose may have hidden a real closer, and what came before it would then be a draft.
      if (code[0] === "(" && this.found.length > 0 && CLOSER.test(code)) this.found.push(undefined);
      const endsLine = from === text.length || text[from] === "<" || text.slice(end, from).includes("\n");
      // A form with a sentence after it is only being talked about.
      if (endsLine || text[start] !== "(") this.found.push({ code });
      return end;
    }
  }
}

/** The code in a reply, without the drafts in its reasoning. Undefined if a fence or the reasoning was left open. */
export function blocksIn(reply: string, notation: Notation): Block[] | undefined {
  return new Scanner(reply.replaceAll("\r\n", "\n"), notation).scan();
}
