export const decision = (): HTMLElement | null =>
  document.querySelector("main .panel > form.decision :is(input, textarea, button)");

export function goToDecision(): void {
  decision()?.focus();
  decision()?.closest("form")?.scrollIntoView({ block: "nearest" });
}

/** `j` and `k` move through the page's rows, `/` goes to its search, and `d` to its decision. */
export function onShortcut(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input:not([type=checkbox]), textarea")) return;
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const at = rows.indexOf(target);
  const search = document.querySelector<HTMLElement>("input[type=search]");
  const next = { j: rows[at + 1], k: rows[at - 1], "/": search, d: decision() }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
