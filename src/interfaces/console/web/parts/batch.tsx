import type { BatchView } from "../../views.ts";
import { cost, count, counted, duration, words } from "../format.ts";
import { withQuery } from "../route.ts";
import { described, Stack } from "./charts.tsx";
import { State } from "./layout.tsx";
import { Text } from "./text.tsx";

export const batchLink = (batch: string, tenant: string | undefined): string =>
  withQuery("#/missions", { batch, tenant });

function Batch(batch: BatchView) {
  const { name, tenant, agent, state, pause, total, done, counts, rowsPerSecond, secondsLeft } = batch;
  const { paused = 0, ...ended } = counts;
  return (
    <li>
      <span>
        <a href={batchLink(name, tenant)}>
          <Text>{name}</Text>
        </a>{" "}
        <span class="muted">
          <Text>{agent}</Text>
        </span>
      </span>
      <State state={state} />
      <Stack look="meter" counts={ended} total={total ?? done + paused} />
      <span class="right muted">
        {[
          total === undefined ? `${counted(done, "row")} done` : `${count(done)} of ${count(total)} done`,
          (counts.returned ?? 0) < done + paused && described(counts),
          pause && words(pause),
          rowsPerSecond && `${rowsPerSecond.toFixed(1)}/s`,
          secondsLeft && `${duration(secondsLeft * 1000)} left`,
          batch.cost > 0 && `cost ${cost(batch.cost)}`,
        ]
          .filter(Boolean)
          .join(" · ")}
      </span>
    </li>
  );
}

export const Batches = ({ batches }: { batches: BatchView[] }) => (
  <ul class="batches">
    {batches.map((batch) => (
      <Batch key={batch.id} {...batch} />
    ))}
  </ul>
);
