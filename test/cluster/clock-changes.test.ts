import { expect, test } from "vitest";
import { tickAfter } from "../../src/cluster/schedules/schedule.ts";

const LORD_HOWE = "Australia/Lord_Howe";

// Each row has the times in UTC, less the year 2027: where it starts, and then the ticks.
test.each([
  ["half an hour is skipped", LORD_HOWE, "15 2 * * *", "10-01T00:00 10-01T15:45 10-02T15:45 10-03T15:15"],
  ["that is the year's only tick", LORD_HOWE, "15 2 3 10 *", "01-01T00:00 10-02T15:45"],
  ["another tick comes between", LORD_HOWE, "15,35 2 * * *", "10-02T00:00 10-02T15:35 10-02T15:45 10-03T15:15"],
  ["half an hour is repeated", LORD_HOWE, "45 1 * * *", "04-03T00:00 04-03T14:45 04-04T15:15"],
  ["it comes after such a repeat", LORD_HOWE, "15 2 * * *", "04-02T00:00 04-02T15:15 04-03T15:45 04-04T15:45"],
  ["two hours are skipped", "Antarctica/Troll", "30 1 * * *", "03-27T00:00 03-27T01:30 03-28T01:30 03-28T23:30"],
  ["midnight is skipped", "America/Santiago", "0 0 * * *", "09-04T00:00 09-04T04:00 09-05T04:00 09-06T03:00"],
  ["it is asked within a repeated hour", "Europe/Berlin", "30 2 * * *", "10-31T01:10 11-01T01:30"],
  ["it is hourly", "Europe/Berlin", "0 * * * *", "10-30T23:30 10-31T00:00 10-31T01:00 10-31T02:00"],
])("a schedule ticks once when %s", (_, timezone, cron, text) => {
  const times = text.split(" ").map((time) => new Date(`2027-${time}Z`));
  const ticks = times.slice(0, -1).map((time) => new Date(tickAfter({ cron, timezone, agent: "a" }, time.getTime())));
  expect(ticks).toEqual(times.slice(1));
});
