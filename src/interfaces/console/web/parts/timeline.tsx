import { useState } from "preact/hooks";
import type { Part, Step } from "../../views.ts";
import { compact, cost, dateTime, duration, words } from "../format.ts";
import { Program, Prose, Value } from "./code.tsx";
import { Badge } from "./layout.tsx";
import { Text } from "./text.tsx";

const MARKS: Record<string, string> = {
  held: "It was not sent, and waited in a plan",
  replayed: "The ledger had its result, so it was not sent again",
  cached: "An equal read had already been made",
  recalled: "An earlier run had this answer, so it was not asked again",
  failed: "It ended in an error",
  recovered: "It ended in an error, and a later turn went on from there",
  "ended-it": "Its failure ended the mission",
  unsent: "A check stopped its program before it was sent",
  omitted: "A reviewer left it out",
  "in-flight": "It has been sent, and its tool has not answered yet",
  "in-doubt": "It may or may not have happened",
};

const RULINGS = ["done", "not-done"];

const PartView = ({ title, format, content, errorLine }: Part) => (
  <div class={`part is-${format}`}>
    <h3>{title}</h3>
    {format === "program" && <Program source={content} errorLine={errorLine} />}
    {format === "value" && <Value excerpt={content} />}
    {format === "text" && <Prose excerpt={content} />}
  </div>
);

function Bar({ step: { bar, kind, marks }, workingMs }: { step: Step; workingMs: number }) {
  const share = (ms: number): string => `${(ms / Math.max(1, workingMs)) * 100}%`;
  const look = `bar ${kind} ${marks.join(" ")}`;
  return (
    <span class="track">{bar && <span class={look} style={{ left: share(bar.start), width: share(bar.ms) }} />}</span>
  );
}

function StepRow({ step, workingMs }: { step: Step; workingMs: number }) {
  const { kind, name, summary, marks, parts, bar, tokens } = step;
  const startsOpen =
    parts[0]?.format === "program" && step.depth === 0 && (!marks.includes("recalled") || marks.includes("ended-it"));
  const [isOpen, setOpen] = useState(startsOpen);
  const link = step.link && <a href={`#/${step.link.path}`}>{step.link.label}</a>;
  const indent = { "--depth": step.depth };
  if (kind === "note")
    return (
      <li class="divider">
        <strong>
          <Text>{name}</Text>
        </strong>
        <Text>{summary}</Text>
        {link}
      </li>
    );
  return (
    <li
      class={[step.superseded && "superseded", marks.includes("recovered") && "recovered"].filter(Boolean).join(" ")}
      style={indent}
    >
      <button
        type="button"
        class="step"
        data-row
        aria-expanded={parts.length > 0 ? isOpen : undefined}
        onClick={() => setOpen(!isOpen)}
      >
        <span class="what">
          <span class={`kind ${kind}`}>{kind}</span>
          <strong>
            <Text>{name}</Text>
          </strong>
          {marks.map((mark) => (
            <Badge key={mark} state={mark} title={MARKS[mark]} />
          ))}
          <span class="summary">
            <Text>{summary}</Text>
          </span>
        </span>
        <span class="right wide">{tokens && compact(tokens)}</span>
        <span class="right wide">{step.cost && cost(step.cost)}</span>
        <span class="right">{bar && duration(bar.ms)}</span>
        <Bar step={step} workingMs={workingMs} />
      </button>
      {link && (
        <div class="parts rulings">
          {step.rulings?.map(({ at, by, what }, index) => (
            <span key={index} title={dateTime(at)}>
              <Text>{`${RULINGS.includes(what) ? "Ruled" : "Marked"} ${words(what)} by ${by}`}</Text>
            </span>
          ))}
          {link}
        </div>
      )}
      {isOpen && parts.length > 0 && (
        <div class="parts">
          {parts.map((part) => (
            <PartView key={part.title} {...part} />
          ))}
        </div>
      )}
    </li>
  );
}

export const Timeline = ({ steps, workingMs }: { steps: Step[]; workingMs: number }) => (
  <>
    <div class="step columns">
      <span>Step</span>
      <span class="right wide">Tokens</span>
      <span class="right wide">Cost</span>
      <span class="right">Took</span>
      <span class="scale" title="Working time, without waits for a worker or a person">
        <span>0</span>
        <span>{duration(workingMs)}</span>
      </span>
    </div>
    <ol class="timeline">
      {steps.map((step) => (
        <StepRow key={`${step.id} ${step.depth}`} step={step} workingMs={workingMs} />
      ))}
    </ol>
  </>
);
