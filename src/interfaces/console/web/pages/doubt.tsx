import { useState } from "preact/hooks";
import type { DoubtView, Status } from "../../views.ts";
import { useLive } from "../api.ts";
import { dateTime, words } from "../format.ts";
import { Fields } from "../parts/calls.tsx";
import { Copyable, Prose, Value } from "../parts/code.tsx";
import { type Action, DecisionForm, WhatFollows } from "../parts/decision.tsx";
import {
  Facts,
  Heading,
  INBOX,
  Loaded,
  missionFacts,
  Notice,
  type PageProps,
  Panel,
  Review,
  SkipToDecision,
} from "../parts/layout.tsx";
import { Long, Text } from "../parts/text.tsx";

function ifNotDone({ mission, isUndo }: DoubtView): string {
  if (isUndo) return "The write then still stands, and its undo is tried again when the mission next runs.";
  if (mission.isOver) return "Its mission was cancelled, so nothing will send it again.";
  if (!RESUMABLE.includes(mission.state)) return "Its mission has ended, and this does not send it again.";
  return mission.submitted ? "The mission will send it again." : "It is sent again if the mission is run again.";
}

const RESUMABLE = ["in-doubt", "queued", "running", "abandoned", "interrupted"];

function Rule({ doubt, isOpen }: { doubt: DoubtView; isOpen: boolean }) {
  const { id, history, returns, isUndo } = doubt;
  const [happened, setHappened] = useState<boolean>();
  const resolve: Action = {
    label: "Resolve",
    look: "primary",
    path: `/api/doubts/${id}/resolve`,
    body: ({ resultJson = "null" }) => ({
      rulings: history.length,
      ...(happened ? { resultJson } : { notDone: true }),
    }),
  };
  return (
    <DecisionForm actions={[resolve]} question={isOpen && `ruling ${history.length}`}>
      <fieldset>
        <legend>What does its service say?</legend>
        <label class="option">
          <input type="radio" name="finding" required onChange={() => setHappened(true)} />
          {isUndo ? "The undo happened" : "It happened"}
        </label>
        <label class="option">
          <input type="radio" name="finding" onChange={() => setHappened(false)} />
          {isUndo ? "The undo" : "It"} did not happen, and never will
        </label>
      </fieldset>
      {happened && !isUndo && (
        <label>
          Its result, as JSON
          <textarea
            class="mono"
            name="resultJson"
            required
            rows={3}
            spellcheck={false}
            placeholder="What the tool would have returned"
          />
        </label>
      )}
      {happened && returns && (
        <p class="muted">
          It must fit{" "}
          <code>
            <Long excerpt={returns} />
          </code>
        </p>
      )}
      {happened === false && <p class="muted">{ifNotDone(doubt)}</p>}
    </DecisionForm>
  );
}

function Doubt({ doubt, status }: { doubt: DoubtView; status: Status }) {
  const { state, contradicted, mission, call, message, result, history, sentAt } = doubt;
  const isOpen = state === "in-doubt" || (contradicted && state !== "attempted");
  const side = (
    <>
      <Panel title="Ruling">
        <Rule doubt={doubt} isOpen={isOpen} />
        {(history.length > 0 || !isOpen) && (
          <div class="decision" role="status">
            {history.map(({ at, by, what }, index) => (
              <p key={index}>
                <strong class="sentence">
                  <Text>{`${words(what)}, by ${by}`}</Text>
                </strong>
                <br />
                <span class="muted">{dateTime(at)}</span>
              </p>
            ))}
            {history.length === 0 && <p class="muted">This write needs no ruling.</p>}
            {!isOpen && <WhatFollows mission={mission} status={status} />}
          </div>
        )}
      </Panel>
      <Facts
        facts={{
          ...missionFacts(mission),
          ...(doubt.plan && { "Its plan": <a href={`#/plans/${doubt.plan}`}>{doubt.plan}</a> }),
          Sent: sentAt !== undefined && dateTime(sentAt),
        }}
      />
    </>
  );
  return (
    <div class="stack">
      <Heading
        title={`${call.tool} for ${mission.mission}`}
        under={INBOX}
        state={contradicted ? "contradicted" : state}
        action={isOpen && <SkipToDecision />}
      >
        {state === "in-doubt" &&
          `${doubt.isUndo ? "The undo of this" : "This"} write may or may not have happened. Check with its service, and record what you find.`}
      </Heading>
      <Review side={side}>
        {contradicted && (
          <Notice tone="bad" title="Its tool reported the opposite of a ruling">
            It may have happened twice, or not at all. Put things right with its service, and then rule again.
          </Notice>
        )}
        {message && (
          <Panel title="What went wrong">
            <Prose excerpt={message} />
          </Panel>
        )}
        <Panel title="What was sent">
          <div class="sent">
            <Fields fields={call.fields} />
          </div>
        </Panel>
        <Panel
          title="Idempotency key"
          aside={<span class="hint">The tool was given this, so its service may know it</span>}
        >
          <div class="sent">
            <Copyable text={doubt.idempotencyKey} />
          </div>
        </Panel>
        {result && (
          <Panel title="Result">
            <Value excerpt={result} />
          </Panel>
        )}
      </Review>
    </div>
  );
}

export const DoubtPage = ({ id, status }: PageProps) => (
  <Loaded live={useLive<DoubtView>(`/api/doubts/${id}`)}>{(doubt) => <Doubt doubt={doubt} status={status} />}</Loaded>
);
