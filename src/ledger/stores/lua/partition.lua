-- Takes steps in one partition of a sharded store. It follows changes.lua, and each step has one change there.
--
-- KEYS[1]  the client's receipt       KEYS[2]  the fence
-- KEYS[3]  by transaction, the names that it has locked here
-- KEYS[4]  by transaction, the part of its change that it will apply here if it commits
-- KEYS[5]  by transaction whose home this is, whether it committed or was aborted
-- KEYS[6]  events on their way to the event log, and KEYS[7] the position of the first
-- ARGV[3]  JSON: the steps, each with its kind, its transaction and its names, and the fields that are read below
-- ARGV     then the part that each step of the kind "prepare" keeps
-- Returns  the time and each step's result, with spaces between, and then the waiting events' position and the events

local RECEIPT, FENCE, LOCKS, PARTS, DECISIONS, OUTBOX, OUTBOX_START = unpack(KEYS, 1, 7)
local request = cjson.decode(ARGV[3])

local function reply(results)
  if not request.wantsEvents then return { results } end
  return { results, tonumber(redis.call("GET", OUTBOX_START) or 0), redis.call("LRANGE", OUTBOX, 0, -1) }
end

-- Steps that may not be taken twice come with a number, which rises. Every path writes, so that waiting for the disk
-- and the replicas on this connection covers whatever the script has seen.
if request.number then
  local number, results = string.match(redis.call("GET", RECEIPT) or "0 ", "^(%d+) (.*)$")
  if tonumber(number) > request.number then return redis.error_reply("These steps have been given up.") end
  if tonumber(number) == request.number then
    redis.call("PEXPIRE", RECEIPT, RECEIPT_MS)
    return reply(results)
  end
  local fence = redis.call("GET", FENCE)
  if fence and cjson.decode(fence).kind ~= request.pass then return { "!" .. fence } end
end

-- By name, the transaction that holds it.
local holders = {}
local function hold(names, id)
  for name in string.gmatch(names, "[^\n]+") do holders[name] = holders[name] or id end
end
local function holderOf(names)
  if next(holders) == nil then return nil end
  for name in string.gmatch(names, "[^\n]+") do
    if holders[name] then return holders[name] end
  end
end
if request.number then
  local locks = redis.call("HGETALL", LOCKS)
  for index = 1, #locks, 2 do hold(locks[index + 1], locks[index]) end
end

local results, nextPart = { now }, 4
for _, step in ipairs(request.steps) do
  local kind, id, names = step[1], step[2], step[3]
  local result
  if kind == "apply" or kind == "prepare" then
    local holder = holderOf(names)
    if kind == "apply" and id ~= "" and redis.call("HEXISTS", DECISIONS, id) == 1 then holder = "" end
    if applyNext(not holder) then
      result = "done"
      if kind == "prepare" then
        redis.call("HSET", LOCKS, id, names)
        redis.call("HSET", PARTS, id, ARGV[nextPart])
      elseif id ~= "" then
        redis.call("HSET", DECISIONS, id, "committed")
      end
    elseif holder then
      -- Later changes to its names must wait with it, to stay in order.
      hold(names, "")
      result = "blocked:" .. holder
    else
      result = "refused"
    end
    if kind == "prepare" then nextPart = nextPart + 1 end
  elseif kind == "finish" then
    redis.call("HDEL", PARTS, id)
    applyNext(redis.call("HDEL", LOCKS, id) == 1)
    result = "done"
  else
    applyNext(false)
    if kind == "abort" then redis.call("HSETNX", DECISIONS, id, "aborted") end
    result = redis.call("HGET", DECISIONS, id) or "undecided"
  end
  results[#results + 1] = result
end
writeIndexes()

callWithAll("HDEL", DECISIONS, request.finished)
if request.relayed then trim(OUTBOX, OUTBOX_START, request.relayed) end

results = table.concat(results, " ")
redis.call("SET", RECEIPT, string.format("%d ", request.number or 0) .. results, "PX", RECEIPT_MS)
return reply(results)
