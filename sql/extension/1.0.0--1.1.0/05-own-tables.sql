-- Release 1.0.0 let the extension's own tables be put in history mode.
SELECT scd2_disable(tbl)
FROM scd2_tables, pg_catalog.pg_depend d, pg_catalog.pg_extension e
WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = tbl AND d.deptype = 'e'
  AND d.refobjid = e.oid AND e.extname = 'scd2';
