import { didYouMean } from "../data/suggest.ts";
import type { Agent } from "./agent.ts";
import type { Tool } from "./tool.ts";

export type Callable = Tool | Agent;

export interface Granted {
  /** As registered, however the program spelled it. */
  name: string;
  callable: Callable;
}

const folded = (name: string): string => name.replaceAll("-", "_");

/** What a program may call. Grants only ever narrow on the way down to a child agent. */
export class Grants {
  readonly callables: ReadonlyMap<string, Callable>;

  constructor(callables: ReadonlyMap<string, Callable>) {
    this.callables = callables;
  }

  /** `get-user` finds `get_user`, unless both exist. */
  find(name: string): Granted | undefined {
    const registered = this.callables.has(name)
      ? name
      : [...this.callables.keys()].find((other) => folded(other) === folded(name));
    return registered === undefined
      ? undefined
      : { name: registered, callable: this.callables.get(registered) as Callable };
  }

  refusal(name: string): string {
    const names = [...this.callables.keys()];
    const offer =
      names.length <= 20 ? ` You can call: ${names.join(", ") || "none"}.` : ' Search with (apropos "words").';
    return `There is no tool ${name.slice(0, 80)} here.${didYouMean(name, names) || offer}`;
  }

  /** A name that ends in `*` takes every name that starts as it does. */
  narrow(names: readonly string[]): Grants | { missing: string } {
    const kept = new Map<string, Callable>();
    for (const name of names) {
      if (name.endsWith("*")) {
        for (const [other, callable] of this.callables)
          if (other.startsWith(name.slice(0, -1))) kept.set(other, callable);
        continue;
      }
      const granted = this.find(name);
      if (!granted) return { missing: name };
      kept.set(granted.name, granted.callable);
    }
    return new Grants(kept);
  }
}
