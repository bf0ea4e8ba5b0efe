import { gather, scrubber } from "../data/conceal.ts";
import { type Data, type DataMap, setKey } from "../data/data.ts";
import { REDACTED, redact } from "../data/redact.ts";
import type { Entry } from "../ledger/journal.ts";

/**
 * Keeps secret fields from a calling model: under their names, and wherever a program has copied their values. A
 * program that means to can still disguise one, so this guards against accidents.
 */
export class Secrecy {
  private readonly host: { secrets: string[] };
  private readonly values = new Set<string>();
  private scrub: ((text: string) => string) | undefined;

  constructor(host: { secrets: string[] }) {
    this.host = host;
  }

  get isNeeded(): boolean {
    return this.host.secrets.length > 0;
  }

  learn(source: Data): void {
    if (!this.isNeeded) return;
    const before = this.values.size;
    gather(source, redact(source, this.host.secrets), this.values);
    if (this.values.size > before) this.scrub = undefined;
  }

  readonly observe = (entry: Entry): void => {
    if (entry.type === "call") this.learn([entry.args, entry.reply as Data]);
  };

  hide<Shown extends Data>(value: Shown): Shown {
    if (!this.isNeeded) return value;
    this.scrub ??= scrubber(this.values);
    const { scrub } = this;
    const visit = (item: Data): Data => {
      if (typeof item === "string") return scrub(item);
      if (typeof item !== "object" || item === null) return scrub(String(item)) === REDACTED ? REDACTED : item;
      if (Array.isArray(item)) return item.map(visit);
      const map: DataMap = {};
      for (const [index, [key, field]] of Object.entries(item).entries()) {
        const shown = scrub(key);
        setKey(map, shown === key ? key : `${shown} ${index + 1}`, visit(field));
      }
      return map;
    };
    return visit(redact(value, this.host.secrets)) as Shown;
  }
}
