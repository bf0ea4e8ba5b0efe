import type { Call, Sample } from "../../views.ts";
import { count } from "../format.ts";
import { InlineValue } from "./code.tsx";
import { Text } from "./text.tsx";

const SIGNS = { "+": "good", "−": "bad", "~": "waits", "!": "waits" };

export const Fields = ({ fields, marked }: Pick<Call, "fields"> & { marked?: string[] | undefined }) => (
  <dl class="fields">
    {fields.map(({ name, value }, index) => (
      <div key={index} class={marked?.includes(name) ? "marked" : undefined}>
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

export const Tool = ({ sign, tool }: { sign: keyof typeof SIGNS; tool: string }) => (
  <span class="tool">
    <span class={`sign ${SIGNS[sign]}`}>{sign}</span>
    <Text>{tool}</Text>
  </span>
);

type Marked = Call & { number?: number; marked?: string[] };

export const CallLine = ({ sign, call }: { sign: keyof typeof SIGNS; call: Marked }) => (
  <div class="call">
    {call.number && <span class="faint">Row {count(call.number)}</span>}
    <Tool sign={sign} tool={call.tool} />
    <Fields fields={call.fields} marked={call.marked} />
  </div>
);

export const Rest = ({ sample: { items, total } }: { sample: Sample<unknown> }) =>
  total > items.length ? <p class="rest">and {count(total - items.length)} more</p> : null;

export const CallLines = ({ sign, calls }: { sign: keyof typeof SIGNS; calls: Sample<Marked> }) => (
  <>
    {calls.items.map((call, index) => (
      <CallLine key={index} sign={sign} call={call} />
    ))}
    <Rest sample={calls} />
  </>
);
