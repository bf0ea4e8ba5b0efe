import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Failure, MissionRow, Status } from "../../views.ts";
import type { Live } from "../api.ts";
import { ago, dateTime, words } from "../format.ts";
import { decision, goToDecision } from "../keys.ts";
import type { Route } from "../route.ts";
import { Long, Text } from "./text.tsx";

export interface PageProps extends Route {
  status: Status;
}

type Children = { children?: ComponentChildren };
export type Tone = "good" | "bad" | "waits" | "busy" | "quiet";

const TONES: Record<Tone, string[]> = {
  good: ["returned", "applied", "done", "finished", "promoted", "supported", "picked"],
  bad: [
    "subject-failure",
    "provider-failure",
    "runtime-failure",
    "failed",
    "dead",
    "contradicted",
    "objections",
    "invalid",
    "declined",
    "not-applied",
    "not-undone",
    "stalled",
    "stranded",
    "ended-it",
  ],
  waits: [
    "pending",
    "planned",
    "in-doubt",
    "diverged",
    "held",
    "proposed",
    "paused",
    "abandoned",
    "changed",
    "undo-in-doubt",
    "partly-applied",
    "incomplete",
    "idle",
    "edited",
    "has-a-draft",
  ],
  busy: ["running", "approved", "attempted", "replayed", "in-flight", "being-undone", "to-be-sent"],
  quiet: [],
};

export const toneOf = (state: string): Tone =>
  (Object.keys(TONES) as Tone[]).find((tone) => TONES[tone].includes(state)) ?? "quiet";

export const State = ({ state }: { state: string }) => <span class={`state ${toneOf(state)}`}>{words(state)}</span>;

export const Badge = ({ state, title }: { state: string; title?: string }) => (
  <span class={`badge ${toneOf(state)}`} title={title}>
    {words(state)}
  </span>
);

export const Time = ({ at }: { at: number }) => (
  <time dateTime={new Date(at).toISOString()} title={dateTime(at)}>
    {ago(at)}
  </time>
);

interface HeadingProps extends Children {
  title: string;
  under?: [label: string, href: string];
  state?: string;
  action?: ComponentChildren;
}

export function Heading({ title, under, state, action, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Onceover`;
  }, [title]);
  return (
    <div class="heading">
      {under && (
        <a class="back" href={under[1]}>
          ← {under[0]}
        </a>
      )}
      <div class="title">
        <h1 title={title}>
          <Text>{title}</Text>
        </h1>
        {state && <Badge state={state} />}
        {action && <div class="action">{action}</div>}
      </div>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

/** First in the order of tabs, and on a phone in sight whenever the decision is not, however long the page. */
export function SkipToDecision() {
  const [isFar, setFar] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setFar(!seen[seen.length - 1].isIntersecting));
    const panel = decision()?.closest(".panel");
    if (panel) observer.observe(panel);
    return () => observer.disconnect();
  }, []);
  return (
    <button type="button" class={isFar ? "skip far" : "skip"} onClick={goToDecision}>
      Go to the decision
    </button>
  );
}

export const INBOX: [string, string] = ["Inbox", "#/"];

export const Panel = ({ title, aside, children }: Children & { title: string; aside?: ComponentChildren }) => (
  <section class="panel" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

/** What is under review, and beside it the way to decide. */
export const Review = ({ side, children }: Children & { side: ComponentChildren }) => (
  <div class="review">
    <div class="stack">{children}</div>
    <div class="stack side">{side}</div>
  </div>
);

export const Notice = ({ tone, title, children }: Children & { tone: Tone; title: ComponentChildren }) => (
  <div class={`notice ${tone}`}>
    <strong>{title}</strong>
    {children && <div>{children}</div>}
  </div>
);

export const FailureNotice = ({ title, failure }: { title: string; failure: Failure }) => (
  <Notice tone="bad" title={<Text>{failure.reason === "failed" ? title : `${title}: ${words(failure.reason)}`}</Text>}>
    <Long excerpt={failure.message} />
  </Notice>
);

export const Empty = ({ title, children }: Children & { title: string }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

/** Those with no value are left out. */
export const Facts = ({
  facts,
  look = "facts",
}: {
  facts: Record<string, ComponentChildren>;
  look?: "facts" | "figures";
}) => (
  <dl class={look}>
    {Object.entries(facts).map(
      ([name, value]) =>
        value && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{typeof value === "string" ? <Text>{value}</Text> : value}</dd>
          </div>
        ),
    )}
  </dl>
);

export const MissionLink = ({ id, mission }: { id: string; mission: string }) => (
  <a href={`#/missions/${id}`}>
    <Text>{mission}</Text>
  </a>
);

export const missionFacts = (mission: MissionRow): Record<string, ComponentChildren> => ({
  Mission: <MissionLink {...mission} />,
  "Its state": <State state={mission.state} />,
  "Its plan": mission.plan && !location.hash.includes(mission.plan) && (
    <a href={`#/plans/${mission.plan}`}>{mission.plan}</a>
  ),
  "Its votes": mission.isVoted && !location.hash.startsWith("#/votes") && (
    <a href={`#/votes/${mission.id}`}>Compare them</a>
  ),
  Agent: mission.subject,
  Tenant: mission.tenant,
});

export function Loaded<View>({ live, children }: { live: Live<View>; children: (view: View) => ComponentChildren }) {
  if (live.view) return <>{children(live.view)}</>;
  return live.error ? <Empty title={live.error.message} /> : <p class="empty loading">Loading…</p>;
}
