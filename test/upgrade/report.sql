-- Describe the extension, the tables of a test and their history, leaving
-- out what differs between equal databases: OIDs, clock times, dropped columns
-- and the order of grants.

SET search_path = pg_catalog;

CREATE FUNCTION pg_temp.sorted(aclitem[]) RETURNS text
RETURN (SELECT string_agg(a::text, ',' ORDER BY a::text) FROM unnest($1) a);

CREATE TEMP VIEW schemas AS
SELECT oid FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)';

CREATE TEMP VIEW relations AS
SELECT oid::regclass::text AS name, * FROM pg_class WHERE relnamespace IN (TABLE schemas);

SELECT 'extension', extversion, extnamespace::regnamespace, extrelocatable,
       ARRAY(SELECT t::regclass || ' ' || c FROM unnest(extconfig, extcondition) u(t, c) ORDER BY 1)
  FROM pg_extension WHERE extname = 'scd2';

SELECT 'member', pg_describe_object(classid, objid, objsubid)
  FROM pg_depend d JOIN pg_extension e ON e.oid = refobjid
 WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e' AND extname = 'scd2'
 ORDER BY 2;

SELECT 'schema', nspname, nspowner::regrole, pg_temp.sorted(nspacl)
  FROM pg_namespace WHERE oid IN (TABLE schemas) ORDER BY 2;

SELECT 'function', oid::regprocedure::text, proowner::regrole,
       pg_temp.sorted(coalesce(proacl, acldefault('f', proowner))),
       CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END
  FROM pg_proc WHERE pronamespace IN (TABLE schemas) ORDER BY 2;

SELECT 'type', oid::regtype::text, typtype, typbasetype::regtype,
       ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
  FROM pg_type t WHERE typnamespace IN (TABLE schemas) ORDER BY 2;

SELECT 'relation', name, relkind, relpersistence, relowner::regrole, reloptions,
       relrowsecurity, relforcerowsecurity, relreplident,
       CASE WHEN relkind <> 'S' OR relacl IS NOT NULL
            THEN pg_temp.sorted(coalesce(relacl, acldefault('r', relowner))) END,
       ARRAY(SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = r.oid),
       pg_get_indexdef(oid), pg_get_viewdef(oid)
  FROM relations r ORDER BY 2;

SELECT 'column', name, attname, format_type(atttypid, atttypmod), attcollation::regcollation,
       attnotnull, attidentity, attgenerated, attislocal, pg_get_expr(adbin, adrelid),
       pg_temp.sorted(attacl)
  FROM relations r
  JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
 WHERE relkind NOT IN ('i', 'I') ORDER BY name, attnum;

SELECT 'constraint', name, conname, pg_get_constraintdef(c.oid)
  FROM relations r JOIN pg_constraint c ON conrelid = r.oid ORDER BY 2, 3;

-- Settings are read from a partitioned table's own trigger.  Its clones hold
-- the arguments of the day they were made, which nothing reads.
SELECT 'trigger', name, tgname, tgenabled,
       CASE WHEN tgparentid = 0 THEN pg_get_triggerdef(t.oid)
            ELSE regexp_replace(pg_get_triggerdef(t.oid), '\(.*\)$', '') END
  FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal ORDER BY 2, 3;

SELECT 'policy', * FROM pg_policies ORDER BY schemaname, tablename, policyname;

SELECT 'event trigger', evtname, evtevent, evtfoid::regproc, evtenabled, evttags
  FROM pg_event_trigger ORDER BY 2;

-- 16384 is the first OID that is not PostgreSQL's own.
SELECT 'comment', pg_describe_object(classoid, objoid, objsubid), description
  FROM pg_description WHERE objoid >= 16384 ORDER BY 2;

SELECT format($$SELECT 'row', %L, to_jsonb(h) - '{_scd2_synced,_fivetran_synced,_scd2_id}'::text[]
                  FROM %s h ORDER BY 3$$, name, name)
  FROM relations WHERE name LIKE 'app.%\_history' ORDER BY name \gexec

SELECT 'loads', count(*) FROM public.scd2_audit;

SELECT 'problem', * FROM public.scd2_check();
