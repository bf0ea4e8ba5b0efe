import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MissionRow, Status } from "../../views.ts";
import { ApiError, post } from "../api.ts";
import { mayPost, useReviewer } from "./reviewer.tsx";
import { SetbackNotice, useSetback } from "./setback.tsx";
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

interface FormProps {
  actions: Action[];
  /** Names what is being decided, which others may decide too. It is false once nothing is. */
  question?: string | false;
  /** Its user has begun on a decision outside the form. */
  hasWork?: boolean;
  onDone?: () => void;
  children?: ComponentChildren;
}

const OVERTAKEN = "Someone else decided or changed this while you were working on it.";

/**
 * Only a button decides: Enter in a field must not approve anything. It stays mounted once its question is closed, to
 * tell whoever came second.
 */
export function DecisionForm({ actions, question = "", hasWork, onDone, children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const [isSending, setSending] = useState(false);
  const [problem, setProblem] = useState<string>();
  const [name, setName] = useState(localStorage.getItem(NAME) ?? "");
  const [setback, setSetback] = useSetback(`${location.hash.split("?")[0]} ${question === "" ? actions[0].path : ""}`);
  const draft = useRef({ question, written: "", isBegun: false, isSent: false });
  const reviewer = useReviewer();
  const allowed = actions.filter(({ path }) => mayPost(reviewer, path));

  useLayoutEffect(() => {
    const { question: before, written, isBegun, isSent } = draft.current;
    if (before === question) return;
    if (before !== false && (isBegun || hasWork) && !isSent) setSetback({ message: OVERTAKEN, written });
    draft.current = { question, written: "", isBegun: false, isSent: false };
    setProblem(undefined);
  }, [question]);

  const noteDraft = (): void => {
    const texts = [...(form.current?.querySelectorAll("textarea") ?? [])].map(({ value }) => value);
    Object.assign(draft.current, { written: texts.join("\n"), isBegun: true, isSent: false });
  };
  const decide = async ({ path, body }: Action): Promise<void> => {
    if (isSending || !form.current?.reportValidity()) return;
    localStorage.setItem(NAME, name);
    const sent = Object.assign(draft.current, { isSent: true });
    setSending(true);
    setProblem(undefined);
    try {
      const fields = Object.fromEntries(new FormData(form.current)) as Fields;
      const { late } = await post(path, { by: name, ...body?.(fields) });
      if (late) throw new ApiError(409, late);
      setSetback(undefined);
      onDone?.();
      document.querySelector("main")?.focus({ preventScroll: true });
    } catch (error) {
      const { status, message } = error as ApiError;
      if (status === 409) setSetback({ message, written: sent.written });
      else setProblem(message);
      sent.isSent = status === 409;
    }
    setSending(false);
  };

  const notice = setback && <SetbackNotice {...setback} onDismiss={() => setSetback(undefined)} />;
  if (question === false) return notice || null;
  if (allowed.length === 0) return <p class="decision muted">Your role, {reviewer?.role}, cannot do this.</p>;
  return (
    <>
      {notice}
      <form key={question} ref={form} class="decision" onInput={noteDraft} onSubmit={(event) => event.preventDefault()}>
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
              <Text>{action.label}</Text>
            </button>
          ))}
        </div>
      </form>
    </>
  );
}

/** The console holds no tools, so a decision only lets a mission go on. This says what it then waits for. */
export function WhatFollows({ mission, status }: { mission: MissionRow; status: Status }) {
  const { state, submitted } = mission;
  if (mission.isOver && state !== "queued") return null;
  if (state === "in-doubt" && !submitted)
    return <p>The mission resumes when its caller runs it again with the same id.</p>;
  if (status.workers > 0 || (state !== "queued" && state !== "in-doubt")) return null;
  return (
    <p>
      No worker is running. The mission goes on when you start one with <code>onceover worker</code>.
    </p>
  );
}
