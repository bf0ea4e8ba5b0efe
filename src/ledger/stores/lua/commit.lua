-- Applies a batch of changes. Each is applied wholly, or not at all if one of its expectations fails.
--
-- KEYS[1]  the batch's receipt, which shares its hash tag with every key below
-- ARGV[1]  the key prefix
-- ARGV[2]  a JSON list that has, for each change: its stamp, its number of operations, and for each operation its
--          kind, name and value. A change's expectations come before its other operations.
-- ARGV[3]  the bytes of every put and append, end to end. The value of each of those is its length.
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
local prefix, operations, bytes = ARGV[1], cjson.decode(ARGV[2]), ARGV[3]
local records, logs = prefix .. "r:", prefix .. "l:"
local at, offset, applied, hasEvents = 1, 1, {}, false
-- By record, its stamp as it now stands, and by index, whether each member that has changed is in it.
local stamps, indexes = {}, {}

while at <= #operations do
  local stamp, last = operations[at], at + 1 + 3 * operations[at + 1]
  local holds = true
  for index = at + 2, last, 3 do
    local kind, name, value = operations[index], operations[index + 1], operations[index + 2]
    if kind == "put" or kind == "append" then
      offset = offset + value
      value = holds and string.sub(bytes, offset - value, offset - 1)
    end
    if not holds then
    elseif kind == "expect" then
      stamps[name] = stamps[name] or redis.call("HGET", records .. name, "stamp") or ""
      holds = stamps[name] == value
    elseif kind == "list" or kind == "unlist" then
      indexes[name] = indexes[name] or {}
      indexes[name][value] = kind == "list"
    elseif kind == "put" then
      redis.call("HSET", records .. name, "stamp", stamp, "at", now, "bytes", value)
      stamps[name] = stamp
    elseif kind == "append" then
      redis.call("RPUSH", logs .. name, value)
      hasEvents = hasEvents or name == "events"
    elseif kind == "touch" then
      stamps[name] = stamps[name] or redis.call("HGET", records .. name, "stamp") or ""
      if stamps[name] ~= "" then redis.call("HSET", records .. name, "at", now) end
    elseif kind == "delete" then
      redis.call("UNLINK", records .. name)
      stamps[name] = ""
    elseif kind == "erase" then
      redis.call("UNLINK", logs .. name)
    end
  end
  applied[#applied + 1] = holds and "1" or "0"
  at = last + 1
end

-- A command for each index costs much less than one for each member. Lua can pass only so many arguments at once.
local MOST_ARGUMENTS = 1000
local function callWithAll(command, key, arguments)
  for first = 1, #arguments, MOST_ARGUMENTS do
    redis.call(command, key, unpack(arguments, first, math.min(#arguments, first + MOST_ARGUMENTS - 1)))
  end
end

for name, members in pairs(indexes) do
  local added, removed = {}, {}
  for member, isPresent in pairs(members) do
    if isPresent then
      added[#added + 1] = "0"
      added[#added + 1] = member
    else
      removed[#removed + 1] = member
    end
  end
  local key = prefix .. "i:" .. name
  callWithAll("ZADD", key, added)
  callWithAll("ZREM", key, removed)
end

-- Wakes those who follow the event log. A user who may not publish must still be able to commit.
if hasEvents then redis.pcall("PUBLISH", prefix .. "events", "") end

receipt = now .. " " .. table.concat(applied)
redis.call("SET", KEYS[1], receipt, "PX", RECEIPT_MS)
return receipt
