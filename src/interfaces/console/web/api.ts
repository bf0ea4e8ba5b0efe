import { useEffect, useState } from "preact/hooks";
import { reportTrouble } from "./staleness.ts";

const TOKEN = "onceover.token";
const CHANGED = "onceover:changed";
const LEAST_REST_MS = 1500;
/** A slow request is repeated less often, so that an open page never keeps the store busy. */
const REST_A_MS_OF_WORK = 10;
const MOST_REST_MS = 10_000;
const OVERDUE_MS = 3000;

export class ApiError extends Error {
  readonly status: number;
  /** Where to sign in, if that is what is needed. */
  readonly signIn: string | undefined;
  constructor(status: number, message: string, signIn?: string) {
    super(message);
    this.status = status;
    this.signIn = signIn;
  }
}

/** Moves the link's token out of the address bar and the tab's history. It is kept for this origin's other tabs. */
export function adoptToken(): void {
  const [, token] = /^#token=([\w-]*)$/.exec(location.hash) ?? [];
  if (token === undefined) return;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", "#/");
  dispatchEvent(new Event(CHANGED));
}

export async function request<View>(path: string, init: RequestInit = {}): Promise<View> {
  const token = localStorage.getItem(TOKEN);
  const headers = { ...(token && { authorization: `Bearer ${token}` }), "content-type": "application/json" };
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new ApiError(0, "The console cannot be reached. Is it still running?");
  });
  const body = await response.json();
  if (!response.ok) throw new ApiError(response.status, body.error, body.signIn);
  return body;
}

/** Whether or not it is accepted, everything on the page is then read again. */
export const post = (path: string, body: object): Promise<{ late?: string }> =>
  request<{ late?: string }>(path, { method: "POST", body: JSON.stringify(body) }).finally(() =>
    dispatchEvent(new Event(CHANGED)),
  );

export interface Live<View> {
  /** While a new query loads, this is the answer to the one before. */
  view?: View | undefined;
  error?: ApiError | undefined;
}

/** What `path` gives, kept up to date while the tab is visible. */
export function useLive<View>(path: string): Live<View> {
  const [live, setLive] = useState<Live<View>>({});
  useEffect(() => {
    let latest = new AbortController();
    let timer: number | undefined;
    let tookBefore = 0;
    const part = {};
    const stop = (): void => {
      latest.abort();
      clearTimeout(timer);
    };
    const load = async (): Promise<void> => {
      stop();
      latest = new AbortController();
      const { signal } = latest;
      const began = performance.now();
      timer = setTimeout(() => reportTrouble(part, "The store is not answering."), OVERDUE_MS);
      const next: Live<View> = await request<View>(path, { signal }).then(
        (view) => ({ view }),
        (error: ApiError) => ({ error }),
      );
      if (signal.aborted) return;
      clearTimeout(timer);
      const isPassing = next.error !== undefined && (next.error.status === 0 || next.error.status >= 500);
      setLive(({ view }) => (isPassing ? { view, ...next } : next));
      reportTrouble(part, isPassing ? next.error?.message : undefined);
      // One slow answer is a stall of the store. It takes two in a row to show that the request is a heavy one.
      const took = isPassing ? 0 : performance.now() - began;
      const restMs = Math.min(MOST_REST_MS, Math.max(LEAST_REST_MS, Math.min(took, tookBefore) * REST_A_MS_OF_WORK));
      tookBefore = took;
      if (!document.hidden) timer = setTimeout(load, restMs);
    };
    void load();
    addEventListener(CHANGED, load);
    document.addEventListener("visibilitychange", load);
    return () => {
      stop();
      reportTrouble(part);
      removeEventListener(CHANGED, load);
      document.removeEventListener("visibilitychange", load);
    };
  }, [path]);
  return live;
}
