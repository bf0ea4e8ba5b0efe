-- Answers one question as of one moment.
--
-- KEYS[1]  what the client must know to trust the answer: the fence, or a partition's locks
-- KEYS     then the records, or a log and its start, or an index
-- ARGV[1]  the command that reads KEYS[1]
-- ARGV     then the kind of question, and its arguments
-- Returns  KEYS[1] as it was read, and the answer

local kind, answer = ARGV[2]
if kind == "records" then
  answer = { redis.call("TIME") }
  for index = 2, #KEYS do answer[index] = redis.call("HMGET", KEYS[index], "stamp", "at", "bytes") end
elseif kind == "bounds" then
  answer = { tonumber(redis.call("GET", KEYS[3]) or 0), redis.call("LLEN", KEYS[2]) }
elseif kind == "items" then
  local first = ARGV[3] - (redis.call("GET", KEYS[3]) or 0)
  answer = first < 0 and {} or redis.call("LRANGE", KEYS[2], first, first + ARGV[4] - 1)
else
  answer = redis.call(kind, KEYS[2], unpack(ARGV, 3))
end
return { redis.call(ARGV[1], KEYS[1]), answer }
