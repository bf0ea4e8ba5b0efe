-- Reads records as of one moment.
--
-- KEYS     the records
-- Returns  the server's time as TIME gives it, then each record's stamp, time and bytes

local reply = { redis.call("TIME") }
for index, key in ipairs(KEYS) do
  reply[index + 1] = redis.call("HMGET", key, "stamp", "at", "bytes")
end
return reply
