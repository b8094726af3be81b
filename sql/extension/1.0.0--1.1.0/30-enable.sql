CALL scd2_private.set_input_types('scd2_enable'::regproc::oid, ARRAY[
    'regclass', '"any"', '"any"', '"any"', '"any"', 'name', 'timestamptz', 'name',
    'text', 'text', 'text', 'boolean', 'boolean', 'interval', 'boolean', 'boolean',
    'boolean', 'name', 'text']::regtype[]);
\ir ../install/30-enable.sql
