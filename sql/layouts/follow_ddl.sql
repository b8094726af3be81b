-- scd2's event triggers refuse or mend harmful DDL, so damage needs them off.
CREATE PROCEDURE follow_ddl(follow boolean) LANGUAGE plpgsql AS $$
DECLARE
  name name;
BEGIN
  FOR name IN SELECT evtname FROM pg_event_trigger WHERE evtenabled <> 'O' LOOP
    EXECUTE format('ALTER EVENT TRIGGER %I %s', name,
                   CASE WHEN follow THEN 'ENABLE ALWAYS' ELSE 'DISABLE' END);
  END LOOP;
END $$;
