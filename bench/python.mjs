// The reference workloads once more, for Monty, which runs Python.

const revenue = `by = {}
for o in data["orders"]:
    if o["status"] == "paid":
        by[o["region"]] = by.get(o["region"], 0) + o["amount"]
sorted([{"region": r, "total": t} for r, t in by.items()], key=lambda x: -x["total"])`;

export const python = {
  tiny: "1 + 2",
  "orders-1k": revenue,
  "orders-10k": revenue,
  "orders-100k": revenue,
  "join-10k": `by_id = {c["id"]: c for c in data["customers"]}
joined = [{**o, "tier": by_id[o["customer_id"]]["tier"]} for o in data["orders"]]
len([o for o in joined if o["tier"] == "gold"])`,
  "index-10k": `len({o["id"]: o["amount"] for o in data["orders"]})`,
  "words-1mb": `n = {}
for w in data["text"].split(" "):
    n[w] = n.get(w, 0) + 1
sorted(n.values(), reverse=True)[:5]`,
  "fib-25": `def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
fib(25)`,
  "reduce-1m": `s = 0
for i in range(1000000):
    s += i
s`,
};
