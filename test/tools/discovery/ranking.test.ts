import { expect, it } from "vitest";
import { search } from "../../../src/tools/discovery/search.ts";

const entries = Object.entries({
  "reactions/create-for-issue":
    "Create reaction for an issue\n\nCreate a reaction to an issue. An issue can have many.",
  "issues/create": "Create an issue\n\nAny user with pull access can do so, unless the feature has been turned off.",
  "actions/list-selected-repositories-organization": "List selected repositories enabled in an organization",
  "repos/list-for-org": "List organization repositories",
}).map(([name, doc]) => ({ name: `tool/api.${name}`, kind: "tool", doc }));

it.each([
  ["create an issue", "issues/create"],
  ["list repositories of an organization", "repos/list-for-org"],
  ["org repos", "repos/list-for-org"],
  ["add a reaction to an issue", "reactions/create-for-issue"],
])("ranks first what says %j and little else", (query, name) => {
  expect(search(entries, query, 1)[0].name).toBe(`tool/api.${name}`);
});
