import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { MissionRow, Status } from "../../views.ts";
import { post } from "../api.ts";
import { mayPost, useReviewer } from "./reviewer.tsx";
import { Text } from "./text.tsx";

const NAME = "onceover.name";

export type Fields = Record<string, string | undefined>;

export interface Action {
  label: string;
  look?: "primary" | "danger";
  path: string;
  /** What is posted beside `by`, from the form's fields. */
  body?: (fields: Fields) => object;
}

/** Only a button decides: Enter in a field must not approve anything. */
export function DecisionForm({ actions, children }: { actions: Action[]; children?: ComponentChildren }) {
  const form = useRef<HTMLFormElement>(null);
  const [isSending, setSending] = useState(false);
  const [problem, setProblem] = useState<string>();
  const [name, setName] = useState(localStorage.getItem(NAME) ?? "");
  const reviewer = useReviewer();
  const allowed = actions.filter(({ path }) => mayPost(reviewer, path));
  const decide = async ({ path, body }: Action): Promise<void> => {
    if (isSending || !form.current?.reportValidity()) return;
    localStorage.setItem(NAME, name);
    setSending(true);
    try {
      await post(path, { by: name, ...body?.(Object.fromEntries(new FormData(form.current)) as Fields) });
      document.querySelector("main")?.focus({ preventScroll: true });
    } catch (error) {
      setProblem((error as Error).message);
    }
    setSending(false);
  };
  if (allowed.length === 0) return <p class="decision muted">Your role, {reviewer?.role}, cannot do this.</p>;
  return (
    <form ref={form} class="decision" onSubmit={(event) => event.preventDefault()}>
      {reviewer?.name === undefined ? (
        <label>
          Your name
          <input
            required
            autocomplete="name"
            maxLength={200}
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
        </label>
      ) : (
        <p class="muted">
          <Text>{`Recorded as ${reviewer.name}`}</Text>
        </p>
      )}
      {children}
      {problem && (
        <p class="problem" role="alert">
          <Text>{problem}</Text>
        </p>
      )}
      <div class="buttons">
        {allowed.map((action) => (
          <button
            key={action.label}
            type="button"
            class={action.look}
            aria-disabled={isSending}
            onClick={() => decide(action)}
          >
            {action.label}
          </button>
        ))}
      </div>
    </form>
  );
}

/** The console holds no tools, so a decision only lets a mission go on. This says what it then waits for. */
export function WhatFollows({ mission, status }: { mission: MissionRow; status: Status }) {
  const { state, submitted } = mission;
  if (state === "in-doubt" && !submitted)
    return <p>The mission resumes when its caller runs it again with the same id.</p>;
  if (status.workers > 0 || (state !== "queued" && state !== "in-doubt")) return null;
  return (
    <p>
      No worker is running. The mission goes on when you start one with <code>onceover worker</code>.
    </p>
  );
}
