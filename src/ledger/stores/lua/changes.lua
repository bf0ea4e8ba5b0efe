-- What commit.lua and partition.lua begin with: how one change is applied. Every key that it touches is in KEYS.
--
-- ARGV[1]  a JSON list that has, for each change: its stamp, its date or 0 for now, its number of operations, and for
--          each operation its kind, the number of its key, and a value. Expectations come before other operations.
-- ARGV[2]  the bytes of every put and append, end to end. The value of each of those is its length.

local RECEIPT_MS = 300000
local time = redis.call("TIME")
local now = string.format("%d", time[1] * 1000 + math.floor(time[2] / 1000))
local operations, bytes = cjson.decode(ARGV[1]), ARGV[2]
local at, offset = 1, 1
-- By record, its stamp as it now stands, and by index, whether each member that has changed is in it.
local stamps, indexes = {}, {}

local function trim(log, startKey, start)
  local dropped = start - tonumber(redis.call("GET", startKey) or 0)
  if dropped <= 0 then return end
  redis.call("LTRIM", log, string.format("%d", dropped), -1)
  redis.call("SET", startKey, string.format("%d", start))
end

-- Applies the next change wholly, unless `holds` is false or an expectation fails. Returns whether it did.
local function applyNext(holds)
  local stamp, date, last = operations[at], operations[at + 1], at + 2 + 3 * operations[at + 2]
  date = date == 0 and now or string.format("%d", date)
  for index = at + 3, last, 3 do
    local kind, key, value = operations[index], KEYS[operations[index + 1]], operations[index + 2]
    if kind == "put" or kind == "append" then
      offset = offset + value
      value = holds and string.sub(bytes, offset - value, offset - 1)
    end
    if not holds then
    elseif kind == "expect" then
      stamps[key] = stamps[key] or redis.call("HGET", key, "stamp") or ""
      holds = stamps[key] == value
    elseif kind == "list" or kind == "unlist" then
      indexes[key] = indexes[key] or {}
      indexes[key][value] = kind == "list"
    elseif kind == "put" then
      redis.call("HSET", key, "stamp", stamp, "at", date, "bytes", value)
      stamps[key] = stamp
    elseif kind == "append" then
      redis.call("RPUSH", key, value)
    elseif kind == "touch" then
      stamps[key] = stamps[key] or redis.call("HGET", key, "stamp") or ""
      if stamps[key] ~= "" then redis.call("HSET", key, "at", date) end
    elseif kind == "delete" then
      redis.call("UNLINK", key)
      stamps[key] = ""
    elseif kind == "trim" then
      trim(key, KEYS[value[1]], value[2])
    end
  end
  at = last + 1
  return holds
end

-- A command for each index costs much less than one for each member. Lua can pass only so many arguments at once.
local MOST_ARGUMENTS = 1000
local function callWithAll(command, key, arguments)
  for first = 1, #arguments, MOST_ARGUMENTS do
    redis.call(command, key, unpack(arguments, first, math.min(#arguments, first + MOST_ARGUMENTS - 1)))
  end
end

local function writeIndexes()
  for key, members in pairs(indexes) do
    local added, removed = {}, {}
    for member, isPresent in pairs(members) do
      if isPresent then
        added[#added + 1] = "0"
        added[#added + 1] = member
      else
        removed[#removed + 1] = member
      end
    end
    callWithAll("ZADD", key, added)
    callWithAll("ZREM", key, removed)
  end
end
