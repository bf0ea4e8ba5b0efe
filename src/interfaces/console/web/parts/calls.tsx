import type { Call, Sample, Write } from "../../views.ts";
import { count } from "../format.ts";
import { InlineValue } from "./code.tsx";
import { Badge } from "./layout.tsx";
import { Text } from "./text.tsx";

const MOST_COLUMNS = 5;
const WIDEST_CELL = 40;
const GAP_CHARACTERS = 6;
const SIGNS = { "+": "good", "−": "bad", "~": "waits", "!": "waits" };

export const Fields = ({ fields }: Pick<Call, "fields">) => (
  <dl class="fields">
    {fields.map(({ name, value }, index) => (
      <div key={index}>
        <dt>
          <Text>{name}</Text>
        </dt>
        <dd>
          <InlineValue excerpt={value} />
        </dd>
      </div>
    ))}
  </dl>
);

const Tool = ({ sign, tool }: { sign: keyof typeof SIGNS; tool: string }) => (
  <span class="tool">
    <span class={`sign ${SIGNS[sign]}`}>{sign}</span>
    <Text>{tool}</Text>
  </span>
);

export const CallLine = ({ sign, call }: { sign: keyof typeof SIGNS; call: Call }) => (
  <div class="call">
    <Tool sign={sign} tool={call.tool} />
    <Fields fields={call.fields} />
  </div>
);

export const Rest = ({ sample: { items, total } }: { sample: Sample<unknown> }) =>
  total > items.length ? <p class="rest">and {count(total - items.length)} more</p> : null;

export const CallLines = ({ sign, calls }: { sign: keyof typeof SIGNS; calls: Sample<Call> }) => (
  <>
    {calls.items.map((call, index) => (
      <CallLine key={index} sign={sign} call={call} />
    ))}
    <Rest sample={calls} />
  </>
);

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

/** Short writes that are all alike get a column for each argument. */
export function WritesTable({ writes }: { writes: Write[] }) {
  const namesOf = ({ fields }: Write): string[] => fields.map(({ name }) => name);
  const names = namesOf(writes[0]);
  const fits = (write: Write): boolean =>
    namesOf(write).join("\n") === names.join("\n") &&
    write.fields.every(({ value }) => value.text.length <= WIDEST_CELL);
  const isAlike = names.length <= MOST_COLUMNS && writes.every(fits);
  const widthOf = (column: number): number =>
    Math.max(names[column].length, ...writes.map(({ fields }) => fields[column].value.text.length)) + GAP_CHARACTERS;
  return (
    <table class="writes">
      <thead>
        <tr>
          <th class="tight right">#</th>
          <th class="tight">Tool</th>
          {isAlike ? (
            names.map((name, index) => (
              <th key={index} class="mono" style={{ width: `${widthOf(index)}ch` }}>
                <Text>{name}</Text>
              </th>
            ))
          ) : (
            <th>Arguments</th>
          )}
          <th class={isAlike ? "right" : "tight right"}>Line</th>
        </tr>
      </thead>
      <tbody>
        {writes.map((write) => (
          <tr key={write.number}>
            <td class="tight right faint">{count(write.number)}</td>
            <td class="tight">
              <Tool sign="+" tool={write.tool} />{" "}
              {write.repeats && <Badge state="repeat" title={`Identical to ${write.repeats}`} />}
            </td>
            {isAlike ? (
              write.fields.map(({ name, value }, index) => (
                <td key={index} class="argument">
                  <span class="narrow faint mono">
                    <Text>{name}</Text>{" "}
                  </span>
                  <InlineValue excerpt={value} />
                </td>
              ))
            ) : (
              <td class="argument">
                <Fields fields={write.fields} />
              </td>
            )}
            <td class="right">
              {" "}
              <LineButton {...write} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
