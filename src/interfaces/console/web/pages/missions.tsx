import type { MissionList, MissionRow } from "../../views.ts";
import { useLive } from "../api.ts";
import { compact, cost, count, words } from "../format.ts";
import { Batches } from "../parts/batch.tsx";
import { sumOf } from "../parts/charts.tsx";
import { Choices, PageLink, Search } from "../parts/controls.tsx";
import { Empty, Heading, Loaded, type PageProps, Panel, State, Time } from "../parts/layout.tsx";
import { Text } from "../parts/text.tsx";
import { type Query, withQuery } from "../route.ts";

function Row({ id, mission, state, reason, subject, tenant, usage, createdAt }: MissionRow) {
  const tokens = usage ? usage.inputTokens + usage.outputTokens : 0;
  return (
    <tr>
      <td class="name">
        <a href={`#/missions/${id}`} data-row title={mission}>
          <Text>{mission}</Text>
        </a>
      </td>
      <td>
        <State state={state} /> <span class="faint wide">{reason && <Text>{words(reason)}</Text>}</span>
      </td>
      <td class="wide">
        <Text>{subject}</Text>
      </td>
      <td class="wide muted">
        <Text>{tenant}</Text>
      </td>
      <td class="wide right muted">{usage && count(usage.toolCalls)}</td>
      <td class="wide right muted">{tokens > 0 && compact(tokens)}</td>
      <td class="wide right muted">{usage && usage.cost > 0 && cost(usage.cost)}</td>
      <td class="right muted">
        <Time at={createdAt} />
      </td>
    </tr>
  );
}

function Nothing({ list, query }: { list: MissionList; query: Query }) {
  if (list.searched)
    return <Empty title={`No match among these ${count(list.searched)} missions`}>Older searches on from here.</Empty>;
  if (Object.values(query).some(Boolean)) return <Empty title="No mission matches" />;
  return (
    <Empty title="No missions yet">
      Start one with <code>onceover run AGENT</code>, and it appears here.
    </Empty>
  );
}

const Table = ({ items }: MissionList) => (
  <table class="missions">
    <thead>
      <tr>
        <th>Mission</th>
        <th>State</th>
        <th class="wide">Agent</th>
        <th class="wide">Tenant</th>
        <th class="wide right">Calls</th>
        <th class="wide right">Tokens</th>
        <th class="wide right">Cost</th>
        <th class="right">Started</th>
      </tr>
    </thead>
    <tbody>
      {items.map((item) => (
        <Row key={item.id} {...item} />
      ))}
    </tbody>
  </table>
);

export function MissionsPage({ query }: PageProps) {
  const { state, tenant, search, batch, after } = query;
  const live = useLive<MissionList>(withQuery("/api/missions", { state, tenant, search, batch, after }));
  const states = live.view?.states ?? {};
  const present = Object.keys(states).filter((name) => states[name] > 0 || name === state);
  // The counts are of all missions.
  const isNarrowed = Boolean(search || batch);
  const filters = (
    <>
      <Search name="search" label="Search ids, orders and labels" value={search} />
      <Search name="tenant" label="Tenant" value={tenant} />
    </>
  );
  return (
    <div class="stack">
      <Heading title="Missions" action={filters} />
      {live.view?.batch && (
        <Panel
          title="Batch"
          aside={
            <a class="link" href="#/missions">
              All missions
            </a>
          }
        >
          <Batches batches={[live.view.batch]} />
        </Panel>
      )}
      <Choices
        name="state"
        label="State"
        chosen={state}
        choices={[
          [undefined, "All", isNarrowed ? undefined : sumOf(states)],
          ...present.map((name): [string, string, number | undefined] => [
            name,
            words(name),
            isNarrowed ? undefined : states[name],
          ]),
        ]}
      />
      <section class="panel" aria-label="Missions">
        <Loaded live={live}>
          {(list) => (
            <>
              {list.items.length > 0 ? <Table {...list} /> : <Nothing list={list} query={query} />}
              {(list.next || after) && (
                <footer>
                  <span>{list.searched ? `Searched ${count(list.searched)} missions` : "Newest first"}</span>
                  <PageLink to={after !== undefined && { after: undefined }}>Newest</PageLink>
                  <PageLink to={list.next !== undefined && { after: list.next }}>Older</PageLink>
                </footer>
              )}
            </>
          )}
        </Loaded>
      </section>
    </div>
  );
}
