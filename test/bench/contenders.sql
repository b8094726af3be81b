-- The ways of keeping history that are compared.  Each has a database of its own,
-- with a table "t" and a table of closed versions, indexed by key and start.

CREATE FUNCTION accounts(first int, last int)
RETURNS TABLE (id int, name text, plan text, status text, mrr int, signed_up date)
LANGUAGE sql AS $$
	SELECT n, 'customer ' || n, (ARRAY['free', 'team', 'business'])[n % 3 + 1],
		'active', n % 997, date '2020-01-01' + n % 2000
	FROM generate_series(first, last) n
$$;

-- Static SQL; one version a transaction, and none for an update that changes nothing.
CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF TG_OP <> 'INSERT' THEN
		IF NEW IS NOT DISTINCT FROM OLD THEN
			RETURN NEW;
		END IF;
		IF OLD.valid_from <> now() THEN
			INSERT INTO past VALUES (OLD.*, now());
		END IF;
		IF TG_OP = 'DELETE' THEN
			RETURN OLD;
		END IF;
	END IF;
	NEW.valid_from := now();
	RETURN NEW;
END $$;

CREATE PROCEDURE set_up(contender text) LANGUAGE plpgsql AS $$
BEGIN
	CREATE TABLE t (id int PRIMARY KEY, name text, plan text, status text, mrr int,
		signed_up date);

	CASE contender
	WHEN 'plain', 'destination' THEN	-- the second is enabled once it has rows
		NULL;
	WHEN 'inline', 'split' THEN
		CREATE EXTENSION scd2;
		PERFORM scd2_enable('t', layout => contender);
	WHEN 'plpgsql' THEN
		ALTER TABLE t ADD valid_from timestamptz NOT NULL;
		CREATE TABLE past (LIKE t, valid_to timestamptz NOT NULL);
		CREATE INDEX ON past (id, valid_from);
		CREATE TRIGGER history BEFORE INSERT OR UPDATE OR DELETE ON t
			FOR EACH ROW EXECUTE FUNCTION keep_history();
	WHEN 'temporal_tables' THEN
		CREATE EXTENSION temporal_tables;
		ALTER TABLE t ADD sys_period tstzrange NOT NULL;
		CREATE TABLE past (LIKE t);
		CREATE INDEX ON past (id, sys_period);
		CREATE TRIGGER history BEFORE INSERT OR UPDATE OR DELETE ON t
			FOR EACH ROW EXECUTE FUNCTION versioning('sys_period', 'past', true);
	WHEN 'periods' THEN
		CREATE EXTENSION periods CASCADE;
		PERFORM periods.add_system_time_period('t');
		PERFORM periods.add_system_versioning('t');
		CREATE INDEX ON t_history (id, system_time_start);
	END CASE;
END $$;

CREATE FUNCTION past() RETURNS regclass LANGUAGE sql RETURN
	coalesce(to_regclass('t_scd2_archive'), to_regclass('past'), to_regclass('t_history'));

CREATE FUNCTION checksum(tbl regclass, OUT checksum text) LANGUAGE plpgsql STRICT AS $$
BEGIN
	EXECUTE format('SELECT (count(*), sum(hash_record((id, name, plan, status, mrr, signed_up))))'
		' FROM ONLY %s', tbl) INTO checksum;
END $$;
