import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Slice } from "../../views.ts";
import { count } from "../format.ts";
import { changed, type Query } from "../route.ts";

const TYPING_PAUSE_MS = 200;
const FIRST_PAGE: Query = { from: undefined, after: undefined };

interface ChoicesProps {
  name: string;
  label: string;
  chosen: string | undefined;
  choices: [value: string | undefined, label: ComponentChildren, count?: number | undefined][];
}

/** One of several values for a part of the query. */
export const Choices = ({ name, label, chosen, choices }: ChoicesProps) => (
  <nav class="choices" aria-label={label}>
    {choices.map(([value, text, number]) => (
      <a key={value} href={changed({ ...FIRST_PAGE, [name]: value })} aria-current={value === chosen}>
        {text}
        {number !== undefined && <span class="faint">{count(number)}</span>}
      </a>
    ))}
  </nav>
);

export function Search({ name, label, value = "" }: { name: string; label: string; value: string | undefined }) {
  const [typed, setTyped] = useState(value);
  const sent = useRef(value);
  useEffect(() => {
    if (value !== sent.current) setTyped(value);
    sent.current = value;
  }, [value]);
  useEffect(() => {
    const timer = setTimeout(() => {
      if (typed.trim() === sent.current) return;
      sent.current = typed.trim();
      location.replace(changed({ ...FIRST_PAGE, [name]: sent.current }));
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [name, typed]);
  return (
    <input
      type="search"
      name={name}
      aria-label={label}
      placeholder={label}
      maxLength={1000}
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

/** A link to another page of a list. With nowhere to go it stays in place, so that it keeps the focus. */
export function PageLink({ to, children }: { to: Query | false; children: string }) {
  const toTopOfList = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    const list = currentTarget.closest(".panel");
    if (to && list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  };
  return (
    <a class="button" href={changed(to || {})} aria-disabled={!to} onClick={toTopOfList}>
      {children}
    </a>
  );
}

export function Pager({ slice: { from, size, total } }: { slice: Slice<unknown> }) {
  if (total <= size && from === 0) return null;
  const last = (Math.ceil(total / size) - 1) * size;
  return (
    <footer>
      <span>
        {count(from + 1)}–{count(Math.min(total, from + size))} of {count(total)}
      </span>
      <PageLink to={from > 0 && { from: undefined }}>First</PageLink>
      <PageLink to={from > 0 && { from: String(Math.max(0, from - size)) }}>Previous</PageLink>
      <PageLink to={from < last && { from: String(from + size) }}>Next</PageLink>
      <PageLink to={from < last && { from: String(last) }}>Last</PageLink>
    </footer>
  );
}
