import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Excerpt } from "../../views.ts";
import { request } from "../api.ts";
import { count } from "../format.ts";

/** Whatever is invisible, passes for a plain space, or reorders its neighbours. */
const DISGUISES = /((?:(?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc])+)/u;
const DISGUISES_IN_A_LINE = /([\n\t]+)/;
const CHARACTERS_AT_ONCE = 400_000;

const codePoints = (text: string): string =>
  [...text].map((char) => `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`).join(" ");

/** The odd pieces of a split are the matches. */
const marking = (text: string, pattern: RegExp, plain: (piece: string) => ComponentChildren): ComponentChildren =>
  text.split(pattern).map((piece, index) =>
    index % 2 === 0 ? (
      plain(piece)
    ) : (
      <mark key={index} class="unseen" title="An invisible or control character">
        {codePoints(piece)}
      </mark>
    ),
  );

export const visible = (text: string): ComponentChildren => marking(text, DISGUISES, (piece) => piece);

/** A name or a line from a model, a tool or a user. It cannot hide a part of itself or reorder what is around it. */
export const Text = ({ children = "" }: { children: string | undefined }) => (
  <bdi dir="ltr">{marking(children, DISGUISES_IN_A_LINE, visible)}</bdi>
);

interface LongProps {
  excerpt: Excerpt;
  children?: (text: string) => ComponentChildren;
}

function Unfolding({ excerpt, children = visible }: LongProps) {
  const [all, setAll] = useState<string>();
  const [problem, setProblem] = useState<string>();
  const [length, setLength] = useState(0);
  const text = all && length > 0 ? all.slice(0, length) : excerpt.text;
  const left = (excerpt.whole?.length ?? 0) - text.length;
  const unfold = async (): Promise<void> => {
    if (left <= 0) return setLength(0);
    try {
      setAll(all ?? (await request<Excerpt>(excerpt.whole?.path ?? "")).text);
      setLength(length + CHARACTERS_AT_ONCE);
    } catch (error) {
      setProblem((error as Error).message);
    }
  };
  return (
    <>
      <span class={length > 0 ? "unfolded" : undefined}>{children(text)}</span>
      {excerpt.whole && (
        <button type="button" class="more" onClick={unfold}>
          {problem ?? (left > 0 ? `… ${count(left)} more characters` : "Show less")}
        </button>
      )}
    </>
  );
}

/** An excerpt, with the way to read the rest of it. */
export const Long = (props: LongProps) => <Unfolding key={props.excerpt.whole?.path} {...props} />;
