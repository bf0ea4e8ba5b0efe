import { type ComponentType, render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Reviewer } from "../roles.ts";
import type { Status } from "../views.ts";
import { useLive } from "./api.ts";
import { compact, counted } from "./format.ts";
import { onShortcut } from "./keys.ts";
import { ClusterPage } from "./pages/cluster.tsx";
import { DoubtPage } from "./pages/doubt.tsx";
import { InboxPage } from "./pages/inbox.tsx";
import { MissionPage } from "./pages/mission.tsx";
import { MissionsPage } from "./pages/missions.tsx";
import { PlanPage } from "./pages/plan.tsx";
import { SkillPage } from "./pages/skill.tsx";
import { SkillsPage } from "./pages/skills.tsx";
import { VotePage } from "./pages/vote.tsx";
import { Empty, type PageProps } from "./parts/layout.tsx";
import { Locked, ReviewerContext, SignedIn } from "./parts/reviewer.tsx";
import { type Route, useRoute } from "./route.ts";
import { useTrouble } from "./staleness.ts";

const LISTS = new Map<string, ComponentType<PageProps>>([
  ["", InboxPage],
  ["missions", MissionsPage],
  ["skills", SkillsPage],
  ["cluster", ClusterPage],
]);

const DETAILS = new Map<string, ComponentType<PageProps>>([
  ["missions", MissionPage],
  ["plans", PlanPage],
  ["doubts", DoubtPage],
  ["votes", VotePage],
  ["skills", SkillPage],
]);

const Missing = () => <Empty title="There is no such page" />;

function TopBar({ route, status }: { route: Route; status: Status | undefined }) {
  const section = LISTS.has(route.section) ? route.section : "";
  const waiting = Object.values(status?.waiting ?? {}).reduce((sum, count) => sum + count, 0);
  const tab = (name: string) => ({ href: `#/${name}`, "aria-current": name === section && ("page" as const) });
  return (
    <header class="top">
      <span class="brand">
        <img src="icon.svg" alt="" width="20" height="20" />
        <span>Onceover</span>
      </span>
      {status && (
        <>
          <nav aria-label="Sections">
            <a {...tab("")}>Inbox {waiting > 0 && <span class="tally">{compact(waiting)}</span>}</a>
            <a {...tab("missions")}>Missions</a>
            <a {...tab("skills")}>Skills</a>
            <a {...tab("cluster")}>Cluster</a>
          </nav>
          <span class="store" title={status.store}>
            {status.store.includes("://") ? status.store : status.store.split(/[\\/]/).slice(-2).join("/")}
          </span>
          <span class={`state ${status.workers > 0 ? "good" : "quiet"}`}>
            {status.workers > 0 ? counted(status.workers, "worker") : "No workers"}
          </span>
        </>
      )}
      <SignedIn />
    </header>
  );
}

function App() {
  const route = useRoute();
  const { view: status, error } = useLive<Status>("/api/status");
  const { view: reviewer } = useLive<Reviewer>("/api/reviewer");
  const trouble = useTrouble();
  const warning = trouble ?? (error?.status === 401 ? undefined : error?.message);
  const Page = (route.id ? DETAILS : LISTS).get(route.section) ?? Missing;
  const place = `${route.section}/${route.id}`;
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [place]);
  return (
    <ReviewerContext.Provider value={reviewer}>
      <TopBar route={route} status={status} />
      {warning && (
        <p class="offline" role="alert">
          {warning} {trouble && "What you see may be out of date."}
        </p>
      )}
      <main ref={main} tabIndex={-1}>
        {error?.status === 401 ? (
          <Locked signIn={error.signIn} />
        ) : (
          status && reviewer && <Page key={place} {...route} status={status} />
        )}
      </main>
    </ReviewerContext.Provider>
  );
}

addEventListener("keydown", onShortcut);
render(<App />, document.body.appendChild(document.createElement("div")));
