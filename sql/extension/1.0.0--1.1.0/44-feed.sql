CALL scd2_private.set_input_types(
    'scd2_apply(regclass, regclass, name, name, name, text, text)',
    ARRAY['regclass', 'regclass', 'name', 'name', '"any"', 'text', 'text',
          'text', 'boolean', 'text', 'text']::regtype[]);
CALL scd2_private.set_input_types(
    'scd2_import(regclass, regclass, text, name, name, timestamptz, interval)',
    ARRAY['regclass', 'regclass', 'text', 'name', 'name', 'timestamptz', 'interval',
          'name', 'text']::regtype[]);

\ir ../install/44-feed.sql
