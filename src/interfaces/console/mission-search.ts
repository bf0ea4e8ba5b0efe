import type { Client } from "../../api/client.ts";
import type { MissionState, MissionSummary } from "../../ledger/missions.ts";
import type { Plan } from "../../ledger/plans.ts";
import { secretsIn } from "../../ledger/secrets.ts";
import { termOf } from "../../ledger/terms.ts";
import { termsOf } from "../../ledger/writes/terms.ts";
import { findMission } from "./lookup.ts";

/** No index holds parts of names, so one request looks through no more missions than this. */
const MOST_SEARCHED = 5000;
const SEARCHED_A_READ = 500;
const MOST_PLANS = 1000;
/** A page that ends among the exact matches goes on from a count of them. */
const AMONG_EXACT = /^exact-(\d+)$/;

export interface Listing {
  state?: MissionState | undefined;
  tenant?: string | undefined;
  after?: string | undefined;
  limit: number;
}

type Found = { found: MissionSummary[]; next?: string | undefined; searched?: number };

export async function newest(client: Client, filter: Listing): Promise<Found> {
  const { limit } = filter;
  const found = await client.missions.list({ ...filter, limit: limit + 1, newestFirst: true });
  return { found: found.slice(0, limit), next: found.length > limit ? found[limit - 1].id : undefined };
}

export async function scan(client: Client, filter: Listing, isMatch: (one: MissionSummary) => boolean): Promise<Found> {
  const found: MissionSummary[] = [];
  let { after } = filter;
  for (let searched = 0; searched < MOST_SEARCHED; searched += SEARCHED_A_READ) {
    const page = await newest(client, { ...filter, after, limit: SEARCHED_A_READ });
    for (const one of page.found) if (isMatch(one) && found.push(one) === filter.limit) return { found, next: one.id };
    if (page.next === undefined) return { found };
    after = page.next;
  }
  return { found, next: after, searched: MOST_SEARCHED };
}

/** A write is indexed once it is sent, and whoever asks after a refund wants to know that it waits for approval. */
async function holding(client: Client, words: string, { tenant, state }: Listing): Promise<MissionSummary[]> {
  const term = termOf(words);
  const mentions = ({ writes }: Plan, secrets?: Parameters<typeof termsOf>[1]): boolean =>
    writes.some((write) => termsOf(write, secrets).includes(term));
  const found: MissionSummary[] = [];
  for (const status of ["pending", "approved"] as const) {
    for (const plan of await client.plans.list({ state: status, tenant, limit: MOST_PLANS, newestFirst: true })) {
      const mission = mentions(plan) && (await findMission(client, plan.missionKey));
      if (mission && (state ?? mission.state) === mission.state && mentions(plan, secretsIn(mission)))
        found.push(mission);
    }
  }
  return found;
}

/** First the missions with this id, label, key or id in a write, however old. Then those with it in their names. */
export async function search(client: Client, words: string, filter: Listing): Promise<Found> {
  const { state, tenant, after, limit } = filter;
  const lists = await Promise.all([
    client.missions.list({ state, tenant, mission: words }),
    holding(client, words, filter),
    client.missions.list({ state, tenant, search: words, newestFirst: true }),
  ]);
  const exact = new Map(lists.flat().map((one) => [one.id, one]));
  const from = after === undefined ? "0" : AMONG_EXACT.exec(after)?.[1];
  const first = from === undefined ? [] : [...exact.values()].slice(Number(from), Number(from) + limit);
  if (first.length === limit) return { found: first, next: `exact-${Number(from) + limit}` };
  const part = words.toLowerCase();
  const rest = await scan(
    client,
    { ...filter, after: from === undefined ? after : undefined, limit: limit - first.length },
    ({ id, mission, subject }) => !exact.has(id) && `${mission}\n${subject}`.toLowerCase().includes(part),
  );
  return { ...rest, found: [...first, ...rest.found] };
}
