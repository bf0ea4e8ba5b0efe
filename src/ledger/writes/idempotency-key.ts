import { digest } from "../../data/canonical.ts";
import type { Row } from "./rows.ts";

/** A service may answer a key as it did before, as Stripe does for a day, even where that was a refusal. */
function isSpent({ state, freshKey, history, keySince = 0, contradicted }: Row): boolean {
  if (state === "released" || state === "undone") return true;
  if (state === "not-done") return freshKey === true;
  // A sending that was only ruled not done may have happened after all, and then the key is what stops a second.
  return !contradicted && !history.slice(keySince).some(({ what }) => what === "not-done");
}

/** The key of a write's next sending. A service must not take a write that has changed for the one that it has seen. */
export function keyAfter(
  id: string,
  before: Row | undefined,
  isSame: boolean,
): Pick<Row, "idempotencyKey" | "keySince"> {
  if (!before) return { idempotencyKey: id };
  if (isSame && !isSpent(before)) return { idempotencyKey: before.idempotencyKey, keySince: before.keySince };
  return { idempotencyKey: digest(`${before.idempotencyKey} next`), keySince: before.history.length };
}
