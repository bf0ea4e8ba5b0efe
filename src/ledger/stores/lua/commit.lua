-- Applies a batch of changes on one server. It follows changes.lua.
--
-- KEYS[1]  the batch's receipt
-- KEYS[2]  the fence
-- ARGV[3]  the fence that the client knows of, which decided the names of the other keys
-- ARGV[4]  the channel to publish on, if the batch has events
-- Returns  the server's time in milliseconds, a space, and a 1 or a 0 for each change. Nothing if the fence differs.

-- After a lost reply the client sends the batch again. It must be told what happened the first time.
-- Renewing the receipt is a write, so that waiting for the disk or the replicas on this connection covers the batch.
local receipt = redis.call("GET", KEYS[1])
if receipt then
  redis.call("PEXPIRE", KEYS[1], RECEIPT_MS)
  return receipt
end
if (redis.call("GET", KEYS[2]) or "") ~= ARGV[3] then return false end

local applied = {}
while at <= #operations do applied[#applied + 1] = applyNext(true) and "1" or "0" end
writeIndexes()

-- Wakes those who follow the event log. A user who may not publish must still be able to commit.
if ARGV[4] ~= "" then redis.pcall("PUBLISH", ARGV[4], "") end

receipt = now .. " " .. table.concat(applied)
redis.call("SET", KEYS[1], receipt, "PX", RECEIPT_MS)
return receipt
