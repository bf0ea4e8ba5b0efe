import type { PlanView, Totals } from "../../views.ts";
import { count, counted, money, words } from "../format.ts";
import { toneOf } from "./layout.tsx";
import { Text } from "./text.tsx";

type Tally = PlanView["states"][number];

/** Only a write that has an amount is said to be paid. */
export const stateName = (state: string, isPriced: boolean): string =>
  state === "done" && isPriced
    ? "paid"
    : state === "held"
      ? "to approve"
      : state === "omitted"
        ? "left out"
        : words(state);

export const nameOf = ({ state, totals }: Tally): string => stateName(state, totals.unpriced === 0);

/** As in "27 paid, 3 declined". */
export const tallyText = (states: Tally[]): string =>
  states
    .toSorted((one, other) => Number(other.state === "done") - Number(one.state === "done"))
    .map((tally) => `${count(tally.count)} ${nameOf(tally)}`)
    .join(", ");

export const Sums = ({ totals: { sums, unpriced } }: { totals: Totals }) => (
  <span class="sums">
    {sums.map((sum) => (
      <span key={`${sum.tool} ${sum.currency}`}>
        <strong>
          <Text>{money(sum)}</Text>
        </strong>{" "}
        <Text>{`${sum.tool} × ${count(sum.count)}${sum.count > 1 ? `, largest ${money({ ...sum, amount: sum.most })}` : ""}`}</Text>
      </span>
    ))}
    {unpriced > 0 && (
      <span title="Only a tool's summary gives an amount, and an edited write has none">
        {counted(unpriced, "write")} with no stated amount
      </span>
    )}
  </span>
);

/** A line for each state, so that what was declined never adds to what was paid. */
export const Amounts = ({ states }: { states: Tally[] }) => (
  <dl class="amounts">
    {states.map((tally) => (
      <div key={tally.state}>
        <dt class={`state ${toneOf(tally.state)}`}>{nameOf(tally)}</dt>
        <dd>
          <Sums totals={tally.totals} />
        </dd>
      </div>
    ))}
  </dl>
);
