CALL scd2_private.set_input_types('scd2_sync'::regproc::oid, ARRAY[
    'text', 'regclass', '"any"', 'name', '"any"', 'text', 'timestamptz', 'float8',
    'text', 'boolean', 'text', 'boolean', 'jsonb', 'text']::regtype[]);
\ir ../install/41-sync.sql
