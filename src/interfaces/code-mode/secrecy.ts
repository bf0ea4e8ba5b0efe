import type { Data } from "../../data/data.ts";
import { Redactor } from "../../data/redactor.ts";
import type { Entry } from "../../ledger/entries.ts";
import { payloadsOf } from "../../ledger/secrets.ts";

/** Keeps from a calling model the secrets of all its missions, since one may be carried into the next. */
export class Secrecy {
  private readonly host: { secrets: string[] };
  private readonly known = new Redactor([]);

  constructor(host: { secrets: string[] }) {
    this.host = host;
  }

  /** An upstream may offer new tools, and so name new secrets, at any time. */
  get redactor(): Redactor {
    return this.known.name(this.host.secrets);
  }

  get isNeeded(): boolean {
    return this.host.secrets.length > 0;
  }

  readonly observe = (entry: Entry): void => {
    // A session's job holds all of its earlier calls again.
    if (this.isNeeded && !(entry.type === "job" && "program" in entry.job)) this.redactor.learn(payloadsOf(entry));
  };

  hide<Shown extends Data>(value: Shown): Shown {
    return this.redactor.data(value);
  }
}
