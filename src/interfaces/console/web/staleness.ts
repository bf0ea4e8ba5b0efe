import { useEffect, useState } from "preact/hooks";

// Whatever part of a page has fallen behind the store, one warning says so.

const TROUBLE = "onceover:trouble";
const troubles = new Map<object, string>();

/** With no `message`, that part is up to date again. */
export function reportTrouble(part: object, message?: string): void {
  if (troubles.get(part) === message) return;
  if (message === undefined) troubles.delete(part);
  else troubles.set(part, message);
  dispatchEvent(new Event(TROUBLE));
}

export function useTrouble(): string | undefined {
  const [trouble, setTrouble] = useState<string>();
  useEffect(() => {
    const follow = (): void => setTrouble([...troubles.values()][0]);
    addEventListener(TROUBLE, follow);
    follow();
    return () => removeEventListener(TROUBLE, follow);
  }, []);
  return trouble;
}
