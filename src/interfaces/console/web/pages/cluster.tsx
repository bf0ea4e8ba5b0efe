import { type ActivityView, type ClusterView, SPANS, type SupervisionNode, type WorkerView } from "../../views.ts";
import { useLive } from "../api.ts";
import { count, counted, dateTime, duration, words } from "../format.ts";
import { Batches } from "../parts/batch.tsx";
import { Outcomes, Throughput } from "../parts/charts.tsx";
import { Choices } from "../parts/controls.tsx";
import { Badge, Empty, Facts, Heading, Loaded, MissionLink, type PageProps, Panel, Time } from "../parts/layout.tsx";
import { Text } from "../parts/text.tsx";
import { withQuery } from "../route.ts";

const DEPTHS = {
  queued: "queued",
  running: "running",
  interrupted: "interrupted",
  waiting: "waiting",
  planned: "planned",
  "in-doubt": "inDoubt",
} as const;
const MOST_CHILDREN = 8;

const Depth = ({ depth }: ClusterView) => (
  <nav class="depth panel" aria-label="Queue depth">
    {Object.entries(DEPTHS).map(([state, name]) => (
      <a key={state} href={`#/missions?state=${state}`}>
        <span class="muted sentence">{words(state)}</span>
        <strong>{count(depth[name])}</strong>
      </a>
    ))}
  </nav>
);

/** Of many children, those that are down or have restarted are the ones worth a line. */
function Tree({ nodes }: { nodes: SupervisionNode[] }) {
  const shown = nodes.filter(({ alive, restarts }, index) => index < MOST_CHILDREN || !alive || restarts > 0);
  return (
    <ul class="tree">
      {shown.map(({ name, alive, restarts, children }) => (
        <li key={name}>
          <span class={`state ${alive ? "good" : "bad"}`}>
            <Text>{alive ? name : `${name} (down)`}</Text>
          </span>{" "}
          {restarts > 0 && <span class="badge waits">{counted(restarts, "restart")}</span>}
          {children.length > 0 && <Tree nodes={children} />}
        </li>
      ))}
      {shown.length < nodes.length && <li class="faint">and {count(nodes.length - shown.length)} more</li>}
    </ul>
  );
}

const isAlive = ({ state }: WorkerView): boolean => state !== "dead" && state !== "stopped";

const Worker = (worker: WorkerView) => (
  <article class={`worker ${worker.state}`}>
    <h3>
      <Text>{`${worker.host} · pid ${worker.pid}`}</Text> <Badge state={worker.state} />
    </h3>
    <Facts
      look="figures"
      facts={{
        Active: isAlive(worker) && `${worker.active} of ${worker.concurrency}`,
        Ended: count(worker.ended),
        Memory: isAlive(worker) && `${Math.round(worker.rssBytes / 2 ** 20)} MB`,
        [isAlive(worker) ? "Started" : "Last seen"]: <Time at={isAlive(worker) ? worker.startedAt : worker.seenAt} />,
      }}
    />
    <Tree nodes={worker.tree} />
  </article>
);

const Schedules = ({ schedules, hasWorker }: { schedules: ClusterView["schedules"]; hasWorker: boolean }) => (
  <Panel
    title="Schedules"
    aside={!hasWorker && <span class="hint always">No tick starts while no worker is running</span>}
  >
    {schedules.map(({ name, cron, timezone, agent, next, last }) => (
      <div key={name} class="sent">
        <Facts
          look="figures"
          facts={{
            Name: name,
            Agent: agent,
            When: `${cron} (${timezone})`,
            [next < Date.now() ? "Due since" : "Next"]: dateTime(next),
            Latest: last && <MissionLink {...last} />,
          }}
        />
      </div>
    ))}
  </Panel>
);

function Activity({ span }: { span: string | undefined }) {
  const live = useLive<ActivityView>(withQuery("/api/activity", { span }));
  const choices = Object.keys(SPANS).map((name): [string | undefined, string] => [
    name === "hour" ? undefined : name,
    name,
  ]);
  const each = live.view && (live.view.minutesEach === 1 ? "minute" : duration(live.view.minutesEach * 60_000));
  const aside = (
    <>
      <span class="muted wide">{each && `outcomes each ${each}`}</span>
      <Choices name="span" label="Time span" chosen={span} choices={choices} />
    </>
  );
  return (
    <div class="activity">
      <Panel title="Throughput" aside={aside}>
        <Loaded live={live}>{(activity) => <Throughput {...activity} />}</Loaded>
      </Panel>
      <Panel title="Outcomes">
        <Loaded live={live}>{(activity) => <Outcomes {...activity} />}</Loaded>
      </Panel>
    </div>
  );
}

const Cluster = ({ cluster, span }: { cluster: ClusterView; span: string | undefined }) => (
  <div class="stack">
    <Heading title="Cluster" />
    <Depth {...cluster} />
    {cluster.stranded.length > 0 && (
      <Panel
        title="Stranded"
        aside={<span class="hint always">{counted(cluster.depth.stranded, "mission")} that no worker can run</span>}
      >
        {cluster.stranded.map((one) => (
          <p key={one.id} class="call">
            <MissionLink {...one} />
            <Text>{one.obstacle}</Text>
          </p>
        ))}
      </Panel>
    )}
    <Activity span={span} />
    {cluster.batches.length > 0 && (
      <Panel title="Latest batches">
        <Batches batches={cluster.batches} />
      </Panel>
    )}
    {cluster.schedules.length > 0 && (
      <Schedules schedules={cluster.schedules} hasWorker={cluster.workers.some(isAlive)} />
    )}
    <Panel title="Workers">
      {!cluster.workers.some(isAlive) && (
        <Empty title="No worker is running">
          Start one with <code>onceover worker</code> to run queued missions and approved plans.
        </Empty>
      )}
      <div class="workers">
        {cluster.workers.map((worker) => (
          <Worker key={worker.id} {...worker} />
        ))}
      </div>
    </Panel>
  </div>
);

export const ClusterPage = ({ query }: PageProps) => (
  <Loaded live={useLive<ClusterView>("/api/cluster")}>
    {(cluster) => <Cluster cluster={cluster} span={query.span} />}
  </Loaded>
);
