import { useState } from "preact/hooks";
import type { Write } from "../../views.ts";
import { Text } from "./text.tsx";

/** What a reviewer means to change in a plan. Nothing is stored until they approve it. */
export interface Amendments {
  /** Indexes of its writes, from 0. */
  omit: number[];
  /** By index, each changed argument as JSON. */
  edits: Record<number, Record<string, string>>;
  setOmitted(index: number, isOmitted: boolean): void;
  setEdit(index: number, changes: Record<string, string>): void;
  clear(): void;
}

export function useAmendments(): Amendments {
  const [omit, setOmit] = useState<number[]>([]);
  const [edits, setEdits] = useState<Amendments["edits"]>({});
  const setEdit: Amendments["setEdit"] = (index, changes) =>
    setEdits(({ [index]: _before, ...rest }) =>
      Object.keys(changes).length > 0 ? { ...rest, [index]: changes } : rest,
    );
  return {
    omit,
    edits,
    setEdit,
    clear() {
      setOmit([]);
      setEdits({});
    },
    setOmitted(index, isOmitted) {
      setOmit((before) => (isOmitted ? [...before, index] : before.filter((other) => other !== index)));
      setEdit(index, {});
    },
  };
}

export function Editor({ write, amendments }: { write: Write; amendments: Amendments }) {
  const index = write.number - 1;
  const changes = amendments.edits[index] ?? {};
  const change = (name: string, was: string, now: string): void => {
    const { [name]: _before, ...rest } = changes;
    amendments.setEdit(index, now.trim() === was ? rest : { ...rest, [name]: now });
  };
  return (
    <div class="editor">
      {write.fields
        .filter(({ name }) => write.editable.includes(name))
        .map(({ name, value }) => (
          <label key={name}>
            <Text>{name}</Text>
            <input
              class="mono"
              aria-label={`New ${name} of row ${write.number}, as JSON`}
              spellcheck={false}
              defaultValue={Object.hasOwn(changes, name) ? changes[name] : value.text}
              onInput={(event) => change(name, value.text, event.currentTarget.value)}
            />
          </label>
        ))}
      <span class="hint always">As JSON. It is sent with your approval.</span>
    </div>
  );
}
