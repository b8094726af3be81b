-- Every stored row of the fixture, and the settings of its tables.  The
-- variable "clock" lists the columns to leave out.

SET search_path = pg_catalog;

SELECT format($$SELECT 'stored', %L, to_jsonb(t) - %L::text[] FROM ONLY %s t ORDER BY 3$$,
              oid::regclass, :'clock', oid::regclass)
  FROM pg_class WHERE relnamespace::regnamespace::text ~ '^(app|shop)' AND relkind IN ('r', 'm')
 ORDER BY oid::regclass::text \gexec

SELECT 'settings', to_jsonb(t) - '{live_bytes,archive_bytes}'::text[]
  FROM public.scd2_tables t ORDER BY tbl::text;

SELECT 'sequence', sequencename, last_value FROM pg_sequences WHERE schemaname = 'app' ORDER BY 2;

-- A load's time may be the clock's, and release 1.0.0 kept neither it nor the actor.
SELECT 'load', to_jsonb(a) - :'clock'::text[]
	- CASE WHEN 'done' = ANY (:'clock'::text[]) THEN ARRAY['at', 'actor'] ELSE '{}' END
FROM public.scd2_audit a ORDER BY id;
