// Data as business systems give it: wide rows, optional fields, nested lists, free text and unique identifiers.

const WORDS = "refund late parcel login error invoice please help broken charge twice account reset slow".split(" ");
const FIRST = "Ada Ben Cleo Dev Eva Finn Gus Hana Ivo Jo Kai Lena Mo Nia Otto Pia".split(" ");
const LAST = "Adams Brown Chen Diaz Evans Fox Garcia Hall Ito Jones Khan Lopez Müller".split(" ");
const COUNTRIES = "US DE FR GB JP BR IN CA".split(" ");

/** The same well-spread integer for the same index and salt. */
function mix(index, salt) {
  const stirred = Math.imul(index + 1, 2654435761) ^ Math.imul(salt + 1, 40503);
  return Math.imul(stirred ^ (stirred >>> 15), 2246822519) >>> 8;
}

const one = (choices, index, salt) => choices[mix(index, salt) % choices.length];
const identifier = (prefix, index) => `${prefix}_${mix(index, 1).toString(36)}${index.toString(36)}`;
const sentence = (index, length) => Array.from({ length }, (_, at) => one(WORDS, index, 50 + at)).join(" ");
const instant = (index, salt) => new Date(1704067200000 + (mix(index, salt) % 500_000) * 60_000).toISOString();
const day = (index, salt) => instant(index, salt).slice(0, 10);
const name = (index) => `${one(FIRST, index, 2)} ${one(LAST, index, 3)}`;
const list = (length, make) => Array.from({ length }, (_, index) => make(index));

/** As a service's reply is once parsed, with no string shared between rows. */
const fetched = (make) => (count) => JSON.parse(JSON.stringify(list(count, make)));

export const accounts = fetched((index) => ({
  id: identifier("acc", index),
  name: name(index),
  email: `${name(index % 4001).replace(" ", ".")}${index % 4001}@${one(["Example.com", "mail.org", "corp.io"], index % 4001, 4)}`,
  phone: `+1 (${200 + (mix(index, 5) % 700)}) 555-${1000 + (mix(index, 6) % 9000)}`,
  country: one(COUNTRIES, index, 7),
  plan: one(["free", "free", "team", "business"], index, 8),
  seats: 1 + (mix(index, 9) % 60),
  mrr: (mix(index, 10) % 200000) / 100,
  active: mix(index, 11) % 5 > 0,
  created_at: instant(index, 12),
  renewed_on: mix(index, 13) % 3 ? day(index, 14) : null,
  owner: `rep${mix(index, 15) % 30}`,
  notes: sentence(index, 8),
  address: { street: `${mix(index, 16) % 900} Main St`, city: `City ${mix(index, 17) % 90}`, zip: `${index % 99999}` },
  features: WORDS.slice(mix(index, 18) % 10).slice(0, mix(index, 19) % 5),
}));

export const purchases = fetched((index) => ({
  id: 100000 + index,
  customer: `c${mix(index, 20) % 700}`,
  placed: day(index, 21),
  status: one(["paid", "paid", "shipped", "cancelled"], index, 22),
  ...(mix(index, 23) % 4 ? {} : { coupon: { code: `SAVE${mix(index, 24) % 9}`, percent: 5 + (mix(index, 24) % 9) } }),
  items: list(1 + (mix(index, 25) % 4), (line) => ({
    sku: `SKU-${mix(index, 26 + line) % 400}`,
    qty: 1 + (mix(index, 30 + line) % 5),
    cents: 99 + (mix(index, 34 + line) % 9000),
  })),
}));

export const transfers = fetched((index) => ({
  id: identifier("txn", index),
  from: `a${mix(index, 38) % 300}`,
  to: `a${mix(index, 39) % 300}`,
  cents: 1 + (mix(index, 40) % 250000),
  currency: one(["USD", "USD", "EUR", "GBP"], index, 41),
  at: instant(index, 42),
  memo: `${sentence(index, 3)} #${mix(index, 43) % 5000}`,
}));

export const staff = fetched((index) => ({
  id: index,
  name: name(index),
  manager_id: index === 0 ? null : mix(index, 44) % index,
  department: one(["sales", "support", "product", "finance", "legal"], index, 45),
  salary: 40000 + (mix(index, 46) % 1200) * 100,
  hired: day(index, 47),
  skills: WORDS.slice(mix(index, 48) % 10).slice(0, 1 + (mix(index, 49) % 4)),
}));

export const accessLog = (count) =>
  list(count, (index) => {
    const request = `${one(["GET", "GET", "POST"], index, 2)} /api/${one(WORDS, index, 3)}/${mix(index, 4) % 900}`;
    const status = one([200, 200, 200, 201, 404, 500], index, 5);
    return `10.0.${mix(index, 6) % 9}.${mix(index, 7) % 200} [${instant(index, 8)}] "${request}" ${status} ${mix(index, 9) % 3000}`;
  }).join("\n");

export const stockSheet = (count) =>
  [
    "sku,warehouse,on_hand,reorder_at,cost",
    ...list(count, (index) =>
      [
        `SKU-${index}`,
        one(COUNTRIES, index, 2),
        mix(index, 3) % 200,
        mix(index, 4) % 60,
        (mix(index, 5) % 9000) / 100,
      ].join(),
    ),
  ].join("\n");
