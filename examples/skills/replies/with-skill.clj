(return {:payout (reduce + (map skill.net-cents/net-cents (tool/sales {:shop data/shop})))})
