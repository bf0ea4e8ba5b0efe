import type { Builtin } from "../builtin.ts";
import { asWritten, guarded } from "../checks/guards.ts";
import { agents } from "./agents.ts";
import { collectionFamilies } from "./collections/index.ts";
import { control } from "./control.ts";
import { discovery } from "./discovery.ts";
import { internal } from "./internal.ts";
import { scalarFamilies } from "./scalars.ts";
import { skills } from "./skills.ts";
import { upstreams } from "./upstreams.ts";
import { waits } from "./waits.ts";

/** Every family of functions, by the heading it has in the reference. */
export const families: Readonly<Record<string, readonly Builtin[]>> = {
  ...collectionFamilies,
  ...scalarFamilies,
  Control: control,
  Agents: agents,
  Waiting: waits,
  Upstreams: upstreams,
  Discovery: discovery,
  Skills: skills,
};

export const builtins: ReadonlyMap<string, Builtin> = new Map(
  [...Object.values(families).flat(), ...internal, asWritten]
    .map(guarded)
    .flatMap((builtin) => [builtin.name, ...(builtin.traits.aliases ?? [])].map((name) => [name, builtin] as const)),
);
