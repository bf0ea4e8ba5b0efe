-- The tables of a store, and the function that commits to them. It runs as one transaction, when there is no schema.

SELECT pg_advisory_xact_lock(1869505381, 0);
DO $$ BEGIN
  -- IF NOT EXISTS would still need the right to create one, which the owner of a ready-made schema may lack.
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'onceover') THEN CREATE SCHEMA onceover; END IF;
END $$;

CREATE TABLE IF NOT EXISTS onceover.store (format integer PRIMARY KEY, fence text);
INSERT INTO onceover.store VALUES (1, NULL) ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS onceover.records (
  at bigint NOT NULL,
  key text COLLATE "C" PRIMARY KEY,
  version text NOT NULL,
  bytes bytea NOT NULL,
  -- What the views show. Onceover never reads it.
  fields jsonb
);

-- A log that has been trimmed starts with a row that has no bytes, just before its first item.
CREATE TABLE IF NOT EXISTS onceover.logs (
  position bigint,
  name text COLLATE "C",
  bytes bytea,
  PRIMARY KEY (name, position)
);

CREATE TABLE IF NOT EXISTS onceover.indexes (name text COLLATE "C", member text COLLATE "C", PRIMARY KEY (name, member));

CREATE TABLE IF NOT EXISTS onceover.receipts (id text COLLATE "C" PRIMARY KEY, at bigint NOT NULL, applied boolean[] NOT NULL);

CREATE OR REPLACE VIEW onceover.missions AS
SELECT substr(key, 9) AS id, fields->>'mission' AS mission, fields->>'tenant' AS tenant, fields->>'subject' AS agent,
  fields->>'state' AS state, fields->>'reason' AS reason, fields->>'plan' AS plan,
  to_timestamp((fields->>'createdAt')::float8 / 1000) AS created_at, to_timestamp(at / 1000.0) AS updated_at
FROM onceover.records WHERE key > 'mission/' AND key < 'mission0' AND fields IS NOT NULL;

CREATE OR REPLACE VIEW onceover.writes AS
SELECT substr(key, 7) AS id, fields->>'mission' AS mission, fields->>'tenant' AS tenant, fields->>'tool' AS tool,
  fields->>'state' AS state, fields->>'identity' AS identity, fields->>'key' AS key,
  fields->>'idempotencyKey' AS idempotency_key,
  to_timestamp((fields->>'sentAt')::float8 / 1000) AS sent_at, to_timestamp(at / 1000.0) AS updated_at
FROM onceover.records WHERE key > 'write/' AND key < 'write0' AND fields IS NOT NULL;

-- Applies a batch of changes, each wholly or not at all. Arrays whose names start alike are the columns of one table,
-- in order, and `_change` is the number of the change that a row belongs to. `_from` and `_size` point into `payload`.
CREATE OR REPLACE FUNCTION onceover.commit(
  receipt text, pass text, versions text[], dates bigint[], payload bytea, put_fields jsonb, expected_keys text[],
  step_change int[], step_key int[], step_is_expectation boolean[], step_version text[],
  put_change int[], put_key text[], put_from int[], put_size int[],
  touch_change int[], touch_key text[],
  log_change int[], log_name text[], log_start bigint[],
  append_change int[], append_name text[], append_from int[], append_size int[],
  index_change int[], index_name text[], index_member text[], index_present boolean[],
  OUT now bigint, OUT applied boolean[], OUT fence text
) LANGUAGE plpgsql
-- A plan is kept for the session, and one made while the tables were small would read them whole for ever.
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
DECLARE
  found_versions text[];
  cut record;
  has_events boolean;
BEGIN
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    RAISE 'A commit must see those before it: set default_transaction_isolation to ''read committed'' for this role.';
  END IF;
  IF current_setting('synchronous_commit') <> 'remote_apply' THEN PERFORM set_config('synchronous_commit', 'on', true); END IF;
  -- One batch at a time, which also gives events one order. No client is waited for while this is held.
  PERFORM pg_advisory_xact_lock(1869505381, 1);

  -- After a lost reply the client sends the batch again, and is told what happened the first time. This is a write,
  -- so that it waits for the standbys, which the first sending may not have reached.
  UPDATE onceover.receipts r SET at = r.at WHERE r.id = receipt RETURNING r.at, r.applied INTO now, applied;
  IF FOUND THEN RETURN; END IF;
  SELECT s.fence INTO fence FROM onceover.store s WHERE s.fence::json->>'kind' IS DISTINCT FROM pass;
  IF fence IS NOT NULL THEN RETURN; END IF;

  now := floor(extract(epoch FROM clock_timestamp()) * 1000);
  applied := array_fill(true, ARRAY[cardinality(versions)]);
  found_versions := ARRAY(
    SELECT coalesce((SELECT r.version FROM onceover.records r WHERE r.key = k.key), '')
    FROM unnest(expected_keys) WITH ORDINALITY k(key, n) ORDER BY n);
  FOR step IN 1..cardinality(step_change) LOOP
    IF NOT applied[step_change[step]] THEN CONTINUE;
    ELSIF NOT step_is_expectation[step] THEN found_versions[step_key[step]] := step_version[step];
    ELSIF found_versions[step_key[step]] <> step_version[step] THEN applied[step_change[step]] := false;
    END IF;
  END LOOP;

  IF cardinality(touch_key) > 0 THEN
    UPDATE onceover.records r SET at = now FROM unnest(touch_change, touch_key) t(change, key)
    WHERE applied[t.change] AND r.key = t.key;
  END IF;

  IF cardinality(put_key) > 0 THEN
    WITH last AS (
      SELECT DISTINCT ON (p.key COLLATE "C") p.*
      FROM unnest(put_change, put_key, put_from, put_size) WITH ORDINALITY p(change, key, first, size, n)
      WHERE applied[p.change] ORDER BY p.key COLLATE "C", p.n DESC
    ), removed AS (
      DELETE FROM onceover.records r USING last WHERE last.size IS NULL AND r.key = last.key
    )
    INSERT INTO onceover.records
    SELECT coalesce(dates[change], now), key, versions[change], substring(payload FROM first FOR size),
      nullif(put_fields->(n::int - 1), 'null')
    FROM last WHERE size IS NOT NULL
    ON CONFLICT (key) DO UPDATE SET at = excluded.at, version = excluded.version, bytes = excluded.bytes, fields = excluded.fields;
  END IF;

  -- The client ends a batch before a change that erases or trims a log which the batch has appended to.
  IF cardinality(log_name) > 0 THEN
    FOR cut IN SELECT * FROM unnest(log_change, log_name, log_start) c(change, name, start) WHERE applied[c.change] LOOP
      DELETE FROM onceover.logs l WHERE l.name = cut.name AND l.position < coalesce(cut.start, 9223372036854775807);
      IF cut.start > 0 AND (FOUND OR NOT EXISTS (SELECT FROM onceover.logs l WHERE l.name = cut.name)) THEN
        INSERT INTO onceover.logs VALUES (cut.start - 1, cut.name, NULL);
      END IF;
    END LOOP;
  END IF;

  IF cardinality(append_name) > 0 THEN
    WITH added AS (
      INSERT INTO onceover.logs
      SELECT coalesce((SELECT max(l.position) FROM onceover.logs l WHERE l.name = a.name), -1)
          + row_number() OVER (PARTITION BY a.name COLLATE "C" ORDER BY a.n),
        a.name, substring(payload FROM a.first FOR a.size)
      FROM unnest(append_change, append_name, append_from, append_size) WITH ORDINALITY a(change, name, first, size, n)
      WHERE applied[a.change] RETURNING name
    )
    SELECT bool_or(name = 'events') INTO has_events FROM added;
    IF has_events THEN PERFORM pg_notify('onceover_events', ''); END IF;
  END IF;

  IF cardinality(index_name) > 0 THEN
    WITH last AS (
      SELECT DISTINCT ON (m.name COLLATE "C", m.member COLLATE "C") m.*
      FROM unnest(index_change, index_name, index_member, index_present) WITH ORDINALITY m(change, name, member, present, n)
      WHERE applied[m.change] ORDER BY m.name COLLATE "C", m.member COLLATE "C", m.n DESC
    ), removed AS (
      DELETE FROM onceover.indexes i USING last WHERE NOT last.present AND i.name = last.name AND i.member = last.member
    )
    INSERT INTO onceover.indexes SELECT name, member FROM last WHERE present ON CONFLICT DO NOTHING;
  END IF;

  INSERT INTO onceover.receipts VALUES (receipt, now, applied);
  IF random() < 0.002 THEN DELETE FROM onceover.receipts r WHERE r.at < now - 300000; END IF;
END $$;
