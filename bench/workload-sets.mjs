import { businessWorkloads } from "./business-workloads.mjs";
import { operationsWorkloads } from "./operations-workloads.mjs";
import { otherWorkloads } from "./other-workloads.mjs";
import { reportWorkloads } from "./report-workloads.mjs";
import { unseenWorkloads } from "./unseen-workloads.mjs";
import { workloads } from "./workloads.mjs";

export const WORKLOAD_SETS = {
  reference: workloads,
  other: otherWorkloads,
  business: businessWorkloads,
  reports: reportWorkloads,
  operations: operationsWorkloads,
  unseen: unseenWorkloads,
};
