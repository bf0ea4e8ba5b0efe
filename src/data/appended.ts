const SHORT = 3;

/**
 * The list with one more item, which is a copy while the list is short. `push` would make room for sixteen more at
 * once, and every waiting program has several lists that stay short.
 */
export function appended<T>(list: T[], item: T): T[] {
  if (list.length < SHORT) return list.toSpliced(list.length, 0, item);
  list.push(item);
  return list;
}
