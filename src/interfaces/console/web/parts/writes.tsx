import { useState } from "preact/hooks";
import type { Write } from "../../views.ts";
import { count, money } from "../format.ts";
import { type Amendments, Editor } from "./amendments.tsx";
import { Fields, Tool } from "./calls.tsx";
import { InlineValue } from "./code.tsx";
import { Badge, toneOf } from "./layout.tsx";
import { stateName } from "./money.tsx";
import { Long, Text } from "./text.tsx";

const MOST_COLUMNS = 4;
const WIDEST_CELL = 32;

export const lineAnchor = (program: number): string => `program-${program}-line-`;

function LineButton({ place: { program, line } }: Write) {
  const show = (): void => document.getElementById(lineAnchor(program) + line)?.focus();
  if (line === 0)
    return (
      <span class="faint" title="A function from an earlier turn asked for it">
        –
      </span>
    );
  return (
    <button type="button" class="link" data-row aria-label={`Show line ${line} of the program`} onClick={show}>
      {line}
    </button>
  );
}

function Fate({ state, doubt, money }: Write) {
  const badge = <span class={`badge ${toneOf(state)}`}>{stateName(state, money !== undefined)}</span>;
  return doubt ? <a href={`#/doubts/${doubt}`}>{badge} ›</a> : badge;
}

interface RowProps {
  write: Write;
  /** How many columns its arguments have, if each has its own. */
  columns: number | undefined;
  /** Present while the reviewer can still change the plan. */
  amendments: Amendments | undefined;
}

function Row({ write, columns, amendments }: RowProps) {
  const { number, state, fields, summary, remarks } = write;
  const index = number - 1;
  const [isEdited, isLeftOut] = [amendments?.edits[index] !== undefined, amendments?.omit.includes(index)];
  const [isOpen, setOpen] = useState(isEdited);
  const canEdit = amendments && state === "held" && !isLeftOut && write.editable.length > 0;
  const isEditing = canEdit && (isOpen || isEdited);
  return (
    <tbody class={state === "omitted" ? "omitted" : undefined} aria-label={`Row ${number}`}>
      <tr>
        <td class="tight right faint">{count(number)}</td>
        <td class="tight">
          <Tool sign={state === "omitted" ? "−" : "+"} tool={write.tool} /> {isEdited && <Badge state="edited" />}
        </td>
        {columns === undefined ? (
          <td class="argument">
            <Fields fields={fields} />
          </td>
        ) : (
          fields.map(({ name, value }, place) => (
            <td key={place} class="argument">
              <span class="narrow faint mono">
                <Text>{name}</Text>{" "}
              </span>
              <InlineValue excerpt={value} />
            </td>
          ))
        )}
        <td class="tight right amount">{write.money && <Text>{money(write.money)}</Text>}</td>
        <td class="tight fate">
          {amendments && (state === "held" || isLeftOut) ? (
            <>
              <label>
                <input
                  type="checkbox"
                  aria-label={`Leave out row ${number}`}
                  checked={isLeftOut}
                  onChange={(event) => amendments.setOmitted(index, event.currentTarget.checked)}
                />{" "}
                Leave out
              </label>
              {canEdit && !isEditing && (
                <button type="button" class="link" aria-label={`Edit row ${number}`} onClick={() => setOpen(true)}>
                  Edit
                </button>
              )}
            </>
          ) : (
            state !== "held" && <Fate {...write} />
          )}
        </td>
        <td class="tight right line-number">
          <LineButton {...write} />
        </td>
      </tr>
      {(summary || remarks.length > 0 || isEditing) && (
        <tr class="remarks">
          <td colSpan={(columns ?? 1) + 5}>
            {summary && (
              <p>
                <Long excerpt={summary} />
                {write.undoable && <span class="faint"> · can be undone</span>}
              </p>
            )}
            {remarks.map(({ tone, text }, place) => (
              <p key={place} class={tone}>
                <Long excerpt={text} />
              </p>
            ))}
            {isEditing && <Editor write={write} amendments={amendments} />}
          </td>
        </tr>
      )}
    </tbody>
  );
}

/** Short writes that are all alike get a column for each argument. */
export function WritesTable({ writes, amendments }: { writes: Write[]; amendments: Amendments | undefined }) {
  const namesOf = ({ fields }: Write): string[] => fields.map(({ name }) => name);
  const names = namesOf(writes[0]);
  const fits = (write: Write): boolean =>
    namesOf(write).join("\n") === names.join("\n") &&
    write.fields.every(({ value }) => value.text.length <= WIDEST_CELL);
  const isAlike = names.length <= MOST_COLUMNS && writes.every(fits);
  return (
    <table class="writes">
      <thead>
        <tr>
          <th class="tight right">Row</th>
          <th class="tight">Tool</th>
          {isAlike ? (
            names.map((name, index) => (
              <th key={index} class="mono">
                <Text>{name}</Text>
              </th>
            ))
          ) : (
            <th>Arguments</th>
          )}
          <th class="tight right">{writes.some(({ money }) => money) && "Amount"}</th>
          <th class="tight">{!amendments && writes.some(({ state }) => state !== "held") && "State"}</th>
          <th class="tight right">Line</th>
        </tr>
      </thead>
      {writes.map((write) => (
        <Row key={write.number} write={write} columns={isAlike ? names.length : undefined} amendments={amendments} />
      ))}
    </table>
  );
}
