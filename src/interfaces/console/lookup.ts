import type { Client } from "../../api/client.ts";
import type { MissionDetail, MissionSummary } from "../../ledger/missions.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import { refuse } from "./request.ts";
import type { InboxItem, MissionRow, Page } from "./views.ts";

export function missionRow(record: MissionSummary & Pick<MissionDetail, "cancellation">): MissionRow {
  const { id, mission, tenant, subject, createdAt, updatedAt, usage } = record;
  return {
    id,
    mission,
    tenant,
    subject,
    state: record.abandoned ? "abandoned" : record.state,
    reason: record.queue?.obstacle && record.state === "queued" ? "stranded" : record.reason,
    submitted: record.queue !== undefined,
    pruned: record.prunedAt !== undefined,
    isOver: record.cancellation !== undefined,
    plan: record.plan,
    isVoted: record.options?.candidates !== undefined,
    createdAt,
    updatedAt,
    usage,
  };
}

/** By its `id`, or by its name and tenant. */
export async function findMission(client: Client, name: string, tenant?: string): Promise<MissionDetail> {
  const named = (await client.overview.record(name)) ?? { mission: name, tenant };
  return (await client.missions.get(named.mission, named)) ?? refuse(404, "There is no such mission.");
}

/** Its rows in the ledger, as they stand now. */
export async function writesOf(client: Client, { mission, tenant }: MissionSummary): Promise<Row[]> {
  return (await client.ledger.list({ mission, tenant })).filter((row) => row.tenant === tenant);
}

const INBOX_ITEMS = 20;

export async function inboxPage<Item extends { id: string }>(
  list: (paging: { limit: number }) => Promise<Item[]>,
  show: (item: Item) => InboxItem,
): Promise<Page<InboxItem>> {
  const found = await list({ limit: INBOX_ITEMS + 1 });
  const next = found.length > INBOX_ITEMS ? found[INBOX_ITEMS - 1].id : undefined;
  return { items: found.slice(0, INBOX_ITEMS).map(show), next };
}
