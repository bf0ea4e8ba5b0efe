/** `j` and `k` move through the page's rows, and `/` goes to its search. */
export function onShortcut(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea")) return;
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const at = rows.indexOf(target);
  const search = document.querySelector<HTMLElement>("input[type=search]");
  const next = { j: rows[at + 1], k: rows[at - 1], "/": search }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
