import type { ScheduleSpec } from "../cluster/schedules/schedule.ts";
import type { Schedule } from "../cluster/schedules/ticker.ts";
import { toData } from "../data/convert.ts";
import { isDataMap } from "../data/data.ts";
import { didYouMean } from "../data/suggest.ts";
import type { Host } from "../engine/host.ts";
import { checkInput } from "../engine/loop/agents.ts";
import { checkName } from "./options.ts";

/** A schedule that could never start a mission is refused now, and not at three in the morning. */
export async function checkedSchedules(
  host: Host,
  specs: Record<string, ScheduleSpec> | undefined,
): Promise<Map<string, Schedule>> {
  const checked = new Map<string, Schedule>();
  for (const [name, spec] of Object.entries(specs ?? {})) {
    (await import("../cluster/schedules/schedule.ts")).checkSchedule(name, spec);
    checkName(`The tenant of the schedule ${name}`, spec.tenant);
    const agent = host.grants.callables.get(spec.agent);
    if (agent?.kind !== "agent") {
      const agents = [...host.grants.callables].flatMap(([other, { kind }]) => (kind === "agent" ? other : []));
      throw new TypeError(`The schedule ${name} names no agent: ${spec.agent}.${didYouMean(`${spec.agent}`, agents)}`);
    }
    const input = toData(spec.input ?? {}, host.limits.valueBytes);
    if (!isDataMap(input)) throw new TypeError(`The input of the schedule ${name} must be a map.`);
    const refused = await checkInput({ name: spec.agent, agent, args: input });
    if ("error" in refused) throw new TypeError(`The schedule ${name} cannot run. ${refused.error.message}`);
    checked.set(name, { ...spec, input });
  }
  return checked;
}
