import type { Runtime } from "../../../api/runtime.ts";
import type { Database } from "../../../ledger/database.ts";

export interface Finding {
  /** Only `fail` changes the exit code. `skip` is a check that another's failure made impossible. */
  status: "ok" | "warn" | "fail" | "skip";
  /** What was found and, if it is wrong, what to do. */
  message: string;
}

export interface Patient {
  /** Made from the config, or the reason why it could not be. */
  runtime: Runtime | Error;
  hasConfig: boolean;
  /** Undefined if it is not known where the store is, or it is absent. */
  database?: Database | undefined;
  /** The folder where the store was looked for in vain. */
  absent?: string;
}

/** A check that throws has failed, with that message. */
export type Check = (patient: Patient) => Finding | Finding[] | Promise<Finding | Finding[]>;
