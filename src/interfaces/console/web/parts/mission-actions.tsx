import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { MissionView } from "../../views.ts";
import { counted, dateTime } from "../format.ts";
import { type Action, DecisionForm } from "./decision.tsx";
import { Panel } from "./layout.tsx";
import { Text } from "./text.tsx";

const CANCELLABLE = [
  "queued",
  "running",
  "abandoned",
  "interrupted",
  "waiting",
  "planned",
  "in-doubt",
  "diverged",
  "runtime-failure",
];

function Confirmed({ verb, action, children }: { verb: string; action: Action; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        {verb}…
      </button>
      <dialog ref={dialog} class="panel" aria-label={`${verb} this mission`}>
        <header>
          <h2>{verb} this mission?</h2>
          <button type="button" class="link" onClick={close}>
            Keep it
          </button>
        </header>
        <DecisionForm actions={[action]} onDone={close}>
          <p class="muted">{children}</p>
        </DecisionForm>
      </dialog>
    </>
  );
}

export function MissionActions({ id, state, isOver, pruned, writes }: MissionView) {
  const action = (label: string, route: string): Action => ({
    label,
    look: "danger",
    path: `/api/missions/${id}/${route}`,
  });
  return (
    <>
      {writes.done > 0 && !pruned && (
        <Confirmed verb="Undo" action={action("Undo the mission", "undo")}>
          It ends for good, and a worker undoes its {counted(writes.done, "write")}, last first. A write whose tool has
          no undo stays made.
        </Confirmed>
      )}
      {CANCELLABLE.includes(state) && !isOver && (
        <Confirmed verb="Cancel" action={action("Cancel the mission", "cancel")}>
          It ends for good and makes no more writes. Those it has made stay made.
        </Confirmed>
      )}
    </>
  );
}

export function Wait({ id, wait, updatedAt }: MissionView) {
  const { until, signals = [] } = wait ?? {};
  const send = (name: string): Action => ({
    label: `Send ${name}`,
    path: `/api/missions/${id}/signal`,
    // Two people who answer the same wait send one signal.
    body: ({ dataJson }) => ({ name, dataJson: dataJson || undefined, id: `console ${updatedAt}` }),
  });
  const awaited = [signals.length > 0 && `for the signal ${signals.join(" or ")}`, until && `until ${dateTime(until)}`];
  return (
    <Panel title="Waiting">
      <p class="sent">
        <Text>{`It waits ${awaited.filter(Boolean).join(", or ") || "for its candidates to vote"}.`}</Text>
      </p>
      {signals.length > 0 && (
        <DecisionForm actions={signals.map(send)}>
          <label>
            Its data, as JSON
            <textarea class="mono" name="dataJson" rows={2} spellcheck={false} placeholder="true" />
          </label>
        </DecisionForm>
      )}
    </Panel>
  );
}
