-- Raises, changes or lifts the fence of a store whose keys share one slot.
--
-- Version 0.2.0 looks for no fence. So its data is renamed out of its way, and the lists and indexes that each of its
-- new missions and claims must write to are given the wrong type. A script that fails half-way is not undone, which is
-- why the data moves, and all at once: what 0.2.0 leaves under the old names is no part of the store. This is the one
-- script that cannot declare its keys. They all have the hash tag of KEYS[1].
--
-- KEYS[1]  the fence
-- KEYS     then the keys that are given the wrong type
-- ARGV     the prefix of the data, its prefix behind a fence, and the fence, which is empty to lift it

local home, away, fence = ARGV[1], ARGV[2], ARGV[3]

local function dataUnder(prefix) return redis.call("KEYS", prefix .. "[rloi]:*") end

local function rename(from, to)
  for _, key in ipairs(dataUnder(from)) do redis.call("RENAME", key, to .. string.sub(key, #from + 1)) end
end

local wasFenced = redis.call("EXISTS", KEYS[1]) == 1
if fence ~= "" then
  if not wasFenced then rename(home, away) end
  for _, key in ipairs(KEYS) do redis.call("SET", key, fence) end
elseif wasFenced then
  for _, key in ipairs(dataUnder(home)) do redis.call("UNLINK", key) end
  rename(away, home)
  redis.call("DEL", KEYS[1])
end
