import type { Agent } from "../tools/agent.ts";
import type { Equipped } from "./agent-types.ts";
import type { RuntimeOptions } from "./options.ts";

export type Option = keyof RuntimeOptions;

/** Has the compiler infer an object's keys alone, which it can do before it has typed the functions within. */
type Keyed<Name extends string> = { [Key in Name]?: unknown };

/**
 * A runtime's options, in which the compiler checks the `tools` of each agent. `Stated` tells an option that is left
 * out, and so has no names, from one whose names cannot be inferred, and so may be any.
 */
export type CheckedOptions<
  Agents extends Record<string, Agent>,
  Stated extends Option,
  ToolName extends string,
  Upstream extends string,
> = RuntimeOptions<Agents> &
  Keyed<Stated> & {
    tools?: Keyed<ToolName>;
    upstreams?: Keyed<Upstream>;
    agents?: NoInfer<
      Equipped<
        Agents,
        (keyof Agents & string) | ("tools" extends Stated ? ToolName : never),
        "upstreams" extends Stated ? Upstream : never
      >
    >;
  };

/** Gives the options back. In a config file, it has them checked as `createRuntime` does, which `satisfies` cannot. */
export function defineConfig<
  Agents extends Record<string, Agent>,
  Stated extends Option = Option,
  ToolName extends string = string,
  Upstream extends string = string,
>(options: CheckedOptions<Agents, Stated, ToolName, Upstream>): RuntimeOptions<Agents> {
  return options;
}
