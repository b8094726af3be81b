-- Random transactions against a model that knows nothing of windows.
--
-- The model is a copy of the live rows after each transaction, or after each
-- supplied time within one.  History must say exactly what that series says.

SET client_min_messages = warning;
CREATE SCHEMA write_model;
CREATE SCHEMA write_model_history;
SET search_path = write_model, write_model_history, public;

CREATE TABLE moments (n int PRIMARY KEY, at timestamptz, postdated boolean);
CREATE TABLE copies (n int, key text, id int, a int, b text);

-- Each moment writes the witness, which thereby reports the moment's time.
CREATE TABLE witness (id int PRIMARY KEY, n int);
INSERT INTO witness VALUES (1, 0);
SELECT scd2_enable('witness', layout => 'split', start => '2000-01-01');

CREATE TABLE lever (id serial PRIMARY KEY);
SELECT scd2_enable('lever', layout => 'split');

CREATE FUNCTION dice(sides int) RETURNS int
	RETURN floor(random() * sides);

CREATE FUNCTION flag(name text) RETURNS boolean
	RETURN current_setting('model.' || name)::boolean;

-- Move the instant, by closing a version that began after it.
CREATE FUNCTION pull_lever() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM scd2_set_time(clock_timestamp());
	INSERT INTO lever DEFAULT VALUES;
	PERFORM scd2_set_time(NULL);
	DELETE FROM lever;
END $$;

-- Few keys and fewer values, so that changes are often undone.
CREATE FUNCTION any_statement(top boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	keeping text[] := ARRAY[
		'INSERT INTO t (id, a) VALUES (%1$s, %3$s)',
		'INSERT INTO t (id, a) SELECT g, %3$s FROM generate_series(%1$s, %2$s) g
		 WHERE NOT EXISTS (SELECT FROM t WHERE id = g)',
		CASE WHEN NOT flag('deferrable') THEN
		'INSERT INTO t (id, a) VALUES (%1$s, %3$s) ON CONFLICT DO NOTHING' END,
		'UPDATE t SET a = %3$s WHERE id = %1$s',
		'UPDATE t SET a = 1 - a WHERE id BETWEEN %1$s AND %2$s',
		'UPDATE t SET b = CASE WHEN b IS NULL THEN repeat(''x'', 2100) END
		 WHERE id = %1$s',
		'UPDATE t SET noise = random() WHERE id >= %1$s',
		'UPDATE t SET a = a',
		CASE WHEN NOT flag('keyless') AND NOT flag('deferrable') THEN
		'INSERT INTO t (id, a) VALUES (%1$s, %3$s)
		 ON CONFLICT (id) DO UPDATE SET a = excluded.a' END];
	removing text[] := ARRAY[
		'DELETE FROM t WHERE id = %1$s',
		'DELETE FROM t WHERE id BETWEEN %1$s AND %2$s',
		'UPDATE t SET id = %2$s WHERE id = %1$s',
		'UPDATE t SET id = (id + 1) %% 6 WHERE id >= %1$s',
		'UPDATE t SET id = 9 WHERE id = %1$s;
		 UPDATE t SET id = %1$s WHERE id = %2$s;
		 UPDATE t SET id = %2$s WHERE id = 9',
		'WITH d AS (DELETE FROM t WHERE id >= %1$s RETURNING id, a, b)
		 INSERT INTO t (id, a, b) SELECT id, greatest(a, %3$s), b FROM d',
		'WITH d AS (DELETE FROM t WHERE id IN (%1$s, %2$s) RETURNING id, a, b)
		 INSERT INTO t (id, a, b) SELECT %1$s + %2$s - id, a, b FROM d ORDER BY 1',
		'WITH u AS (UPDATE t SET a = %3$s WHERE id = %1$s),
			  d AS (DELETE FROM t WHERE id = %2$s RETURNING id)
		 INSERT INTO t (id, a) SELECT id, %3$s FROM d',
		'MERGE INTO t USING generate_series(%1$s, %2$s) g ON id = g
		 WHEN MATCHED AND a = %3$s THEN DELETE
		 WHEN MATCHED THEN UPDATE SET a = %3$s
		 WHEN NOT MATCHED THEN INSERT (id, a) VALUES (g, %3$s)',
		CASE WHEN top AND dice(4) = 0 THEN
		'TRUNCATE ' || CASE WHEN flag('partitioned') THEN 't_low' ELSE 'ONLY t' END
		END];
	choices text[] := array_remove(
		keeping || CASE WHEN flag('may_delete') THEN removing END, NULL);
BEGIN
	RETURN format(choices[1 + dice(cardinality(choices))],
		dice(6), dice(6), dice(2));
END $$;

-- Only failures that a plain table would have had are let pass.
CREATE FUNCTION attempt(statement text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	failed text;
	failed_in text;
BEGIN
	EXECUTE statement;
EXCEPTION WHEN unique_violation OR cardinality_violation
	OR triggered_data_change_violation THEN
	GET STACKED DIAGNOSTICS failed = TABLE_NAME, failed_in = SCHEMA_NAME;
	IF failed LIKE '%archive' OR failed_in LIKE '%history' OR SQLERRM LIKE '%stamped%' THEN
		RAISE;
	END IF;
END $$;

CREATE FUNCTION act(steps int, top boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 1..steps LOOP
		CASE dice(12)
		WHEN 0 THEN
			BEGIN
				PERFORM act(2, top);
				RAISE SQLSTATE 'UNDO0';
			EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
			END;
		WHEN 1 THEN
			IF flag('may_move') THEN
				PERFORM pull_lever();
			END IF;
		WHEN 2 THEN
			IF top AND NOT flag('meddle') THEN
				UPDATE t SET a = 1 - a WHERE id = 2;	-- in no subtransaction
			END IF;
		ELSE
			PERFORM attempt(any_statement(top));
		END CASE;
	END LOOP;
END $$;

CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF flag('meddle') AND pg_trigger_depth() < 3 AND dice(TG_ARGV[0]::int) = 0 THEN
		PERFORM act(1 + dice(3), false);
	END IF;
	RETURN coalesce(NEW, OLD);
END $$;

CREATE FUNCTION date_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	NEW.changed = nullif(current_setting('model.time'), '');
	RETURN NEW;
END $$;

CREATE FUNCTION set_flag(name text, value boolean) RETURNS text
	RETURN set_config('model.' || name, value::text, false);

CREATE FUNCTION live_sql() RETURNS text
	RETURN format('%s::text AS key, id, a, b',
		CASE WHEN flag('keyless') THEN '_scd2_id' ELSE 'id' END);

-- Some changes at one time: "at", or the transaction's instant if it is NULL.
CREATE FUNCTION moment(at timestamptz, postdated boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	this int := (SELECT coalesce(max(n), 0) + 1 FROM moments);
	by_column boolean := flag('dated') AND dice(2) = 0;
BEGIN
	PERFORM set_flag('may_move', at IS NULL), set_flag('meddle', dice(2) = 0),
		set_flag('may_delete', NOT by_column),
		set_config('model.time', coalesce(at::text, ''), false),
		scd2_set_time(CASE WHEN NOT by_column THEN at END);
	PERFORM act(1 + dice(6), true);

	PERFORM scd2_set_time(at);
	UPDATE witness SET n = this WHERE NOT postdated;
	INSERT INTO moments VALUES (this, at, postdated);
	EXECUTE format('INSERT INTO copies SELECT $1, %s FROM t WHERE %s',
		live_sql(), CASE WHEN flag('source') THEN 'true' ELSE '_scd2_active' END) USING this;
END $$;

-- A time to supply: after all before it, and perhaps ahead of the clock.
CREATE FUNCTION later(ahead interval) RETURNS timestamptz
	LANGUAGE sql
	AS 'SELECT greatest(_scd2_start, clock_timestamp()) + ahead FROM witness';

CREATE PROCEDURE play(transactions int) LANGUAGE plpgsql AS $$
DECLARE
	kind int;
BEGIN
	FOR i IN 1..transactions LOOP
		kind := CASE WHEN flag('dated') THEN 0 ELSE dice(10) END;

		-- In the second half some keys have boundaries far in the future.
		IF i > transactions / 2 AND NOT flag('dated') THEN
			SET LOCAL client_min_messages = error;
			IF i % 25 = 0 THEN
				PERFORM moment(later(i * interval '1 hour'), true);
				COMMIT;
				CONTINUE;
			END IF;
			kind := greatest(kind, 3);
		END IF;
		IF kind <= 1 THEN
			PERFORM moment(later('1 ms'));
			PERFORM moment(later('3 ms')) WHERE dice(2) = 0;
		END IF;
		IF kind >= 1 THEN
			-- An instant that lands on a supplied time would merge with it.
			PERFORM pg_sleep_until(_scd2_start + '1 ms') FROM witness
			WHERE kind = 1;
			PERFORM moment(NULL);
		END IF;
		IF kind = 2 THEN
			PERFORM moment(later('3 ms'));
		ELSIF kind = 3 THEN
			SET LOCAL scd2.stamp = 'commit';
		END IF;
		IF dice(15) = 0 THEN
			ROLLBACK;
		ELSE
			COMMIT;
		END IF;
	END LOOP;
	UPDATE moments m SET at = w._scd2_start
	FROM witness_history w WHERE w.n = m.n AND m.at IS NULL;
END $$;

-- Each key at each moment, beside what it was at the moment before.  A change
-- is at least a microsecond later than its key's last.
CREATE VIEW model_changes AS
SELECT key, max(at - step) OVER (PARTITION BY key ORDER BY step) + step AS at, new, old
FROM (
	SELECT *, rank() OVER (PARTITION BY key ORDER BY n) * interval '1 us' AS step
	FROM (
		SELECT key, n, at, state AS new,
			lag(state) OVER (PARTITION BY key ORDER BY n) AS old
		FROM (
			SELECT key, n, at, CASE WHEN id IS NOT NULL THEN (id, a, b)::text END AS state
			FROM moments CROSS JOIN (SELECT DISTINCT key FROM copies) keys
				LEFT JOIN copies USING (n, key)) states) pairs
	WHERE old IS DISTINCT FROM new) changes;

-- The moments until one is postdated, at which every key has the same time.
CREATE VIEW early_moments AS
SELECT * FROM moments WHERE n < ALL (SELECT n FROM moments WHERE postdated);

CREATE VIEW model_versions AS
SELECT * FROM (
	SELECT key, new AS state, at AS since,
		lead(at, 1, '9999-12-31 00:00+00') OVER w AS until,
		lead(new IS NULL, 1, false) OVER w AS deleted
	FROM model_changes WINDOW w AS (PARTITION BY key ORDER BY at)) versions
WHERE state IS NOT NULL;

CREATE FUNCTION differences(what text, actual text, expected text)
RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY EXECUTE format($q$
		WITH actual AS (%s), expected AS (%s)
		(SELECT $1 || ': extra ' || r::text
		 FROM (TABLE actual EXCEPT ALL TABLE expected) r ORDER BY 1 LIMIT 3)
		UNION ALL
		(SELECT $1 || ': missing ' || r::text
		 FROM (TABLE expected EXCEPT ALL TABLE actual) r ORDER BY 1 LIMIT 3)
		$q$, actual, expected) USING what;
END $$;

CREATE FUNCTION compare() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	settings scd2_tables := (SELECT s FROM scd2_tables s WHERE 't'::regclass IN (tbl, source));
BEGIN
	RETURN QUERY SELECT concat_ws(' ', problem, key, detail) FROM scd2_check('t')
		WHERE problem NOT LIKE '%future%';
	RETURN QUERY SELECT 'moment out of order: ' || n
		FROM (SELECT n, at, lag(at, 1, '-infinity') OVER (ORDER BY n) FROM moments
			WHERE NOT postdated) m
		WHERE (at > lag) IS NOT TRUE;
	RETURN QUERY SELECT 'too few versions to mean anything'
		FROM model_versions HAVING count(*) < 100;

	IF settings.mode = 'soft_delete' THEN
		RETURN QUERY SELECT differences('rows',
			'SELECT id::text, _scd2_deleted FROM t_history',
			'SELECT DISTINCT ON (key) key, deleted FROM model_versions
			 ORDER BY key, since DESC');
		RETURN;
	END IF;

	RETURN QUERY SELECT differences('versions',
		format('SELECT key, (id, a, b)::text, _scd2_start, _scd2_end, deleted
				FROM (SELECT %s, _scd2_start, _scd2_end, %s AS deleted
					  FROM t_history) h', live_sql(),
			CASE WHEN settings.deleted_column THEN '_scd2_deleted' ELSE 'false' END),
		format('SELECT key, state, since, until, deleted AND %L FROM model_versions',
			settings.deleted_column));
	RETURN QUERY SELECT differences('as_of',
		format('SELECT n, %s FROM early_moments, as_of(NULL::t, at)', live_sql()),
		'SELECT * FROM copies WHERE n IN (SELECT n FROM early_moments)');
	RETURN QUERY SELECT differences('as_of, just before',
		format($q$SELECT n - 1, %s FROM early_moments, t_as_of(at - interval '1 us')$q$,
			live_sql()),
		'SELECT * FROM copies WHERE n < (SELECT max(n) FROM early_moments)');
	RETURN QUERY SELECT differences('transitions',
		$q$SELECT changed_at, operation,
			nullif(((old_row).id, (old_row).a, (old_row).b)::text, '(,,)'),
			nullif(((new_row).id, (new_row).a, (new_row).b)::text, '(,,)')
		   FROM transitions(NULL::t)$q$,
		$q$SELECT at, CASE WHEN old IS NULL THEN 'insert'
			WHEN new IS NULL THEN 'delete' ELSE 'update' END, old, new
		   FROM model_changes$q$);
	IF flag('keyless') THEN
		RETURN QUERY SELECT differences('order',
			'SELECT _scd2_id, _scd2_start, _scd2_index FROM t_history',
			'SELECT key, since, rank() OVER (PARTITION BY key ORDER BY since)
			 FROM model_versions');
	END IF;
END $$;

CREATE PROCEDURE trial(seed float8, shape text, options text,
	transactions int DEFAULT 150)
LANGUAGE plpgsql AS $$
DECLARE
	problem text;
BEGIN
	PERFORM setseed(seed), set_flag('keyless', shape = 'keyless'),
		set_flag('partitioned', shape = 'partitioned'),
		set_flag('deferrable', shape = 'deferrable'),
		set_flag('source', options LIKE '%destination%'),
		set_flag('dated', options LIKE '%updated_at%');
	EXECUTE format('CREATE TABLE t (id int %s, a int, b text, noise float8,
			changed timestamptz) %s',
		CASE shape WHEN 'keyless' THEN ''
			WHEN 'deferrable' THEN 'PRIMARY KEY DEFERRABLE' ELSE 'PRIMARY KEY' END,
		CASE WHEN flag('partitioned') THEN 'PARTITION BY RANGE (id)' END);
	ALTER TABLE t ALTER b SET STORAGE EXTERNAL;
	IF flag('partitioned') THEN
		CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (3);
		CREATE TABLE t_high (changed timestamptz, noise float8, b text, a int,
			id int NOT NULL);
		ALTER TABLE t ATTACH PARTITION t_high DEFAULT;
	END IF;

	-- The first of these fires before scd2's own AFTER trigger.
	CREATE TRIGGER "Early" AFTER INSERT OR UPDATE OR DELETE ON t
		FOR EACH ROW EXECUTE FUNCTION meddle(4);
	CREATE TRIGGER late AFTER INSERT OR UPDATE OR DELETE ON t
		FOR EACH ROW EXECUTE FUNCTION meddle(10);
	CREATE TRIGGER before BEFORE INSERT OR UPDATE OR DELETE ON t
		FOR EACH ROW EXECUTE FUNCTION meddle(20);
	IF flag('dated') THEN
		CREATE TRIGGER date_row BEFORE INSERT OR UPDATE ON t
			FOR EACH ROW EXECUTE FUNCTION date_row();
	END IF;
	SET LOCAL client_min_messages = error;
	EXECUTE format($q$SELECT scd2_enable('t', ignore => 'noise', %s)$q$, options);
	COMMIT;

	CALL play(transactions);
	FOR problem IN SELECT compare() LOOP
		RAISE WARNING '%', left(problem, 200);
	END LOOP;
	COMMIT;

	PERFORM scd2_disable('t', drop_history => true),
		scd2_disable('witness', drop_history => true);
	DROP TABLE t;
	TRUNCATE moments, copies;
	UPDATE witness SET n = 0;
	PERFORM scd2_enable('witness', layout => 'split', start => '2000-01-01');
END $$;

CALL trial(0.1, 'plain', $$layout => 'inline'$$);
CALL trial(0.2, 'plain', $$layout => 'inline', deleted_column => true$$);
CALL trial(0.3, 'plain', $$layout => 'split', deleted_column => true, actor => true$$);
CALL trial(0.4, 'partitioned', $$deleted_column => true$$);
CALL trial(0.5, 'keyless', $$deleted_column => true$$, 80);
CALL trial(0.6, 'plain', $$updated_at => 'changed', deleted_column => true$$);
CALL trial(0.7, 'partitioned', $$updated_at => 'changed'$$);
CALL trial(0.8, 'plain', $$mode => 'soft_delete'$$);

\set away 'destination => ''write_model_history'''
CALL trial(0.11, 'plain', :'away' || $$, deleted_column => true$$);
CALL trial(0.12, 'partitioned', :'away' || $$, layout => 'split', actor => true$$);
CALL trial(0.13, 'deferrable', :'away' || $$, deleted_column => true$$);
CALL trial(0.14, 'plain', :'away' || $$, updated_at => 'changed'$$);
CALL trial(0.15, 'plain', :'away' || $$, mode => 'soft_delete'$$);

SELECT scd2_disable('witness', drop_history => true),
	scd2_disable('lever', drop_history => true);
DROP SCHEMA write_model, write_model_history CASCADE;
