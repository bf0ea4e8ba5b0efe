/** Swapping two neighbouring letters counts as one edit. */
function editDistance(a: string, b: string): number {
  let earlier: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const replace = previous[column - 1] + (a[row - 1] === b[column - 1] ? 0 : 1);
      const swapped = row > 1 && column > 1 && a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      current.push(
        Math.min(swapped ? earlier[column - 2] + 1 : Infinity, replace, previous[column] + 1, current[column - 1] + 1),
      );
    }
    earlier = previous;
    previous = current;
  }
  return previous[b.length];
}

/** A sentence naming the nearest of `known`, with a leading space, or nothing when none is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  if (name.length > 80) return "";
  const reach = Math.max(1, Math.min(3, Math.floor(name.length / 2.5)));
  const near: [distance: number, name: string][] = [];
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) > reach) continue;
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance <= reach) near.push([distance, candidate]);
  }
  const best = near.sort((a, b) => a[0] - b[0]).slice(0, 3);
  return best.length > 0 ? ` Did you mean ${best.map(([, candidate]) => candidate).join(" or ")}?` : "";
}
