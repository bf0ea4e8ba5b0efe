import { useState } from "preact/hooks";
import { Text } from "./text.tsx";

/** A decision that did not count, with what its author had written. */
export interface Setback {
  message: string;
  written: string;
}

/** It stays with its page, through reloads, until it is dismissed. */
export function useSetback(name: string): [Setback | undefined, (setback: Setback | undefined) => void] {
  const key = `onceover.setback ${name}`;
  const [setback, setSetback] = useState<Setback | undefined>(
    () => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined,
  );
  const keep = (next: Setback | undefined): void => {
    if (next) sessionStorage.setItem(key, JSON.stringify(next));
    else sessionStorage.removeItem(key);
    setSetback(next);
  };
  return [setback, keep];
}

export const SetbackNotice = ({ message, written, onDismiss }: Setback & { onDismiss(): void }) => (
  <div class="decision setback bad" role="alert">
    <strong>Your decision did not count</strong>
    <p>
      <Text>{message}</Text>
    </p>
    {written && (
      <label>
        What you wrote
        <textarea readOnly rows={2} value={written} />
      </label>
    )}
    <button type="button" class="link" onClick={onDismiss}>
      Dismiss
    </button>
  </div>
);
