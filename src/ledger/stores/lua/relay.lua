-- Adds partitions' events to the event log of a sharded store, each once, however often they are brought.
--
-- KEYS[1]  the event log
-- KEYS[2]  by partition, the position in its outbox after the last event that was added
-- ARGV[1]  the channel to publish on
-- ARGV     then, for each partition: its number, the position of its first event, their count, and the events

local at, hasNews = 2, false
while at <= #ARGV do
  local partition, start, count = ARGV[at], tonumber(ARGV[at + 1]), tonumber(ARGV[at + 2])
  local known = math.max(0, (redis.call("HGET", KEYS[2], partition) or 0) - start)
  for index = known, count - 1 do
    redis.call("RPUSH", KEYS[1], ARGV[at + 3 + index])
    hasNews = true
  end
  -- Also when nothing is new, so that waiting for the replicas covers whoever added them.
  redis.call("HSET", KEYS[2], partition, string.format("%d", start + math.max(known, count)))
  at = at + 3 + count
end
if hasNews then redis.pcall("PUBLISH", ARGV[1], "") end
