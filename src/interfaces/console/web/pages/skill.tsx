import type { Showing, SkillView } from "../../views.ts";
import { useLive } from "../api.ts";
import { cost, count, counted, dateTime, percent } from "../format.ts";
import { Rest } from "../parts/calls.tsx";
import { Copyable, Program } from "../parts/code.tsx";
import {
  Badge,
  Facts,
  Heading,
  Loaded,
  MissionLink,
  Notice,
  type PageProps,
  Panel,
  Review,
  Time,
} from "../parts/layout.tsx";
import { Text } from "../parts/text.tsx";
import { withQuery } from "../route.ts";

type Evidence = NonNullable<SkillView["evidence"]>;

const ShowingRow = ({ label, showing }: { label: string; showing: Showing }) => (
  <tr>
    <td>{label}</td>
    <td class="right">
      {percent(showing.passRate)} <span class="faint wide">({showing.interval.map(percent).join("–")})</span>
    </td>
    <td class="right">{count(Math.round(showing.tokens))}</td>
    <td class="right">{cost(showing.cost)}</td>
  </tr>
);

const EvidenceView = ({ at, recordings, exercised, diverged, model }: Evidence) => (
  <Panel
    title="Evidence"
    aside={
      <span class="hint always">
        <Time at={at} />
      </span>
    }
  >
    <div class="sent">
      <Facts
        look="figures"
        facts={{ Recordings: count(recordings), "Ran the skill": count(exercised), Diverged: count(diverged.total) }}
      />
    </div>
    {diverged.items.map((mission) => (
      <p key={mission} class="call">
        <Badge state="diverged" />
        <a href={withQuery("#/missions", { search: mission })}>
          <Text>{mission}</Text>
        </a>
      </p>
    ))}
    <Rest sample={diverged} />
    {model && (
      <table>
        <thead>
          <tr>
            <th>
              <Text>{`${model.alias}, ${counted(model.runs, "run")}`}</Text>
            </th>
            <th class="right">Passed</th>
            <th class="right">Tokens a run</th>
            <th class="right">Cost a run</th>
          </tr>
        </thead>
        <tbody>
          <ShowingRow label="With it" showing={model.with} />
          <ShowingRow label="Without" showing={model.without} />
        </tbody>
      </table>
    )}
  </Panel>
);

function Standing({ evidence }: SkillView) {
  if (!evidence) return <Notice tone="quiet" title="It has not been benchmarked yet" />;
  if (evidence.outdated) return <Notice tone="waits" title="Its source has changed since it was benchmarked" />;
  if (evidence.objections.length === 0) return <Notice tone="good" title="The evidence supports a promotion" />;
  return (
    <Notice tone="bad" title="The evidence does not support a promotion">
      {evidence.objections.map((objection) => (
        <p key={objection}>
          <Text>{objection}</Text>
        </p>
      ))}
    </Notice>
  );
}

const COMMANDS: Record<string, string> = {
  bench: "Benchmark it on your folder of recordings:",
  promote: "Put it in force:",
  deprecate: "Take it out of prompts:",
  rollback: "Go back to the version before:",
};

function Skill(skill: SkillView) {
  const { name, state, evidence, commands, origins, releases, inForce, draft } = skill;
  const versions = releases.map(({ version, by, at, state }) => [
    `Version ${version}`,
    `${state}; released by ${by}, ${dateTime(at)}`,
  ]);
  const side = (
    <>
      <Panel title="Commands">
        <div class="decision">
          <p class="muted">These use files in your project, so they are run there.</p>
          {Object.entries(commands).map(([name, command]) => (
            <div key={name}>
              <p>{COMMANDS[name]}</p>
              <Copyable text={command} />
            </div>
          ))}
        </div>
      </Panel>
      <Facts facts={{ Tenant: skill.tenant, ...Object.fromEntries(versions) }} />
    </>
  );
  return (
    <div class="stack">
      <Heading title={name} under={["Skills", `#/skills?state=${state}`]} state={state} />
      <Review side={side}>
        {inForce && (
          <Panel title={`Version ${inForce.version}, ${state === "deprecated" ? state : "in force"}`}>
            <Program source={inForce.source} />
          </Panel>
        )}
        {draft && <Standing {...skill} />}
        {draft && (
          <Panel title={inForce ? "Draft, not in force" : "Source"}>
            <Program source={draft} />
          </Panel>
        )}
        {evidence && <EvidenceView {...evidence} />}
        <Panel
          title="Provenance"
          aside={<span class="hint always">Written in {counted(skill.missions, "mission")}</span>}
        >
          {origins.map((origin) => (
            <p key={origin.id} class="call">
              <MissionLink {...origin} />
              <span class="muted">
                {origin.proposed ? "proposed it as " : "called it "}
                <code>
                  <Text>{origin.name}</Text>
                </code>
              </span>
            </p>
          ))}
          <Rest sample={{ items: origins, total: skill.missions }} />
        </Panel>
      </Review>
    </div>
  );
}

export const SkillPage = ({ id }: PageProps) => (
  <Loaded live={useLive<SkillView>(`/api/skills/${id}`)}>{(skill) => <Skill {...skill} />}</Loaded>
);
