-- Applies a batch of changes. Each is applied wholly, or not at all if one of its expectations fails.
--
-- KEYS[1]  the batch's receipt, which shares its hash tag with every key below
-- ARGV     the key prefix, then for each change: its stamp, its number of operations, and for each operation its
--          kind, name and value. A change's expectations come before its other operations.
-- Returns  the server's time in milliseconds, a space, and a 1 or a 0 for each change.

-- After a lost reply the client sends the batch again. It must be told what happened the first time.
-- Renewing the receipt is a write, so that waiting for the disk or the replicas on this connection covers the batch.
local RECEIPT_MS = 300000
local receipt = redis.call("GET", KEYS[1])
if receipt then
  redis.call("PEXPIRE", KEYS[1], RECEIPT_MS)
  return receipt
end

local time = redis.call("TIME")
local now = string.format("%d", time[1] * 1000 + math.floor(time[2] / 1000))
local prefix, at, applied, hasEvents = ARGV[1], 2, {}, false

while at <= #ARGV do
  local stamp, last = ARGV[at], at + 1 + 3 * tonumber(ARGV[at + 1])
  local result = "1"
  for index = at + 2, last, 3 do
    local kind, key, value = ARGV[index], prefix .. ARGV[index + 1], ARGV[index + 2]
    if kind == "expect" then
      if (redis.call("HGET", key, "stamp") or "") ~= value then
        result = "0"
        break
      end
    elseif kind == "put" then redis.call("HSET", key, "stamp", stamp, "at", now, "bytes", value)
    elseif kind == "touch" then
      if redis.call("EXISTS", key) == 1 then redis.call("HSET", key, "at", now) end
    elseif kind == "append" then
      redis.call("RPUSH", key, value)
      hasEvents = hasEvents or ARGV[index + 1] == "l:events"
    elseif kind == "list" then redis.call("ZADD", key, 0, value)
    elseif kind == "unlist" then redis.call("ZREM", key, value)
    elseif kind == "delete" then redis.call("UNLINK", key)
    end
  end
  applied[#applied + 1] = result
  at = last + 1
end

-- Wakes those who follow the event log. A user who may not publish must still be able to commit.
if hasEvents then redis.pcall("PUBLISH", prefix .. "events", "") end

receipt = now .. " " .. table.concat(applied)
redis.call("SET", KEYS[1], receipt, "PX", RECEIPT_MS)
return receipt
