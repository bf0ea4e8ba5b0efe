import { statSync } from "node:fs";
import { join } from "node:path";
import { LedgerApi } from "../../../api/ledger.ts";
import { Transaction } from "../../../ledger/database.ts";
import { storeOpener } from "../../../ledger/stores/open.ts";
import { LEDGER_FILE } from "../../../ledger/stores/store.ts";
import type { Check, Finding } from "./check.ts";

const NO_STORE: Finding = { status: "skip", message: "It needs the store." };
const MOST_COUNTED = 1000;

/** Opening a server checks that it cannot lose a claim, and a commit waits for its disk and its replicas. */
export const checkStore: Check = async ({ database, absent }) => {
  if (absent) return { status: "warn", message: `There is no ledger in ${absent}. The first mission would make one.` };
  if (!database) return NO_STORE;
  const { location } = database;
  await database.commit(new Transaction().overwrite({ name: "doctor" }, { id: "probe" }));
  const findings: Finding[] = [{ status: "ok", message: `${location}: ${await database.describe()}` }];
  const { folder } = storeOpener(location);
  if (!folder || process.platform === "win32") return findings;
  const file = join(folder, LEDGER_FILE);
  if (statSync(file).mode & 0o077) findings.push({ status: "warn", message: `Others can open it: chmod 600 ${file}` });
  return findings;
};

export const checkLedger: Check = async ({ database }) => {
  const count = async (api: LedgerApi, state: "in-doubt" | "contradicted"): Promise<Finding[]> => {
    const { length } = await api.list({ state, limit: MOST_COUNTED });
    const message = `Writes ${state}: ${length}${length === MOST_COUNTED ? " or more" : ""}. See \`onceover ledger list --state ${state}\`.`;
    return length === 0 ? [] : [{ status: state === "in-doubt" ? "warn" : "fail", message }];
  };
  if (!database || !(await database.describe().catch(() => false))) return NO_STORE;
  const api = new LedgerApi(database);
  const findings = [...(await count(api, "in-doubt")), ...(await count(api, "contradicted"))];
  return findings.length > 0 ? findings : { status: "ok", message: "No write is in doubt or contradicted." };
};
