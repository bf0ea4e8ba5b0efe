-- Says whether a Cluster's store is sharded. A new one is, and is fenced off from those who would use a single slot.
--
-- KEYS[1]  the mark of a sharded store
-- KEYS     then the fence and the traps of fence.lua. A store in a single slot has one of these.
-- ARGV[1]  the fence
-- Returns  1 if it is sharded

if redis.call("EXISTS", KEYS[1]) == 1 then return 1 end
if redis.call("EXISTS", unpack(KEYS, 2)) > 0 then return 0 end
for _, key in ipairs(KEYS) do redis.call("SET", key, ARGV[1]) end
return 1
