import { expect, test } from "vitest";
import { parseRedisUrl } from "../../src/ledger/stores/redis-url.ts";

test("Sentinel and Cluster URLs name several hosts, and their location holds no credentials", () => {
  expect(parseRedisUrl("rediss+sentinel://app:a%2Cb@one,[::1]:5000/main/3?sentinelPassword=s")).toMatchObject({
    topology: "sentinel",
    hosts: [
      { host: "one", port: 26_379 },
      { host: "::1", port: 5000 },
    ],
    isSecure: true,
    username: "app",
    password: "a,b",
    primary: "main",
    db: 3,
    location: "rediss+sentinel://one,[::1]:5000/main/3",
  });
  expect(parseRedisUrl("redis+cluster://:a,b@one:1,two:2")).toMatchObject({
    password: "a,b",
    hosts: [{ port: 1 }, { port: 2 }],
  });
});

test.each([
  ["redis://:hunter2@one,two", /redis\+sentinel/],
  ["redis+sentinel://:hunter2@one", /Name the primary/],
  ["redis+cluster://:hunter2@one/1", /only database 0/],
  ["redis://:hunter2@one?ca=ca.pem", /rediss/],
  ["redis://:hunter2@one?keyPrefix=x", /settings can be/],
  ["redis://:hunter2/x@one", /Percent-encode/],
])("%s is refused without being quoted", (url, advice) => {
  expect(() => parseRedisUrl(url)).toThrow(advice);
  expect(() => parseRedisUrl(url)).not.toThrow(/hunter2/);
});
