CALL scd2_private.set_input_types('as_of(text, timestamptz)',
    '{text, timestamptz, jsonb}');
CALL scd2_private.set_input_types('as_of(regclass, timestamptz)',
    '{regclass, timestamptz, jsonb}');
CALL scd2_private.set_input_types('transitions(anyelement, timestamptz, timestamptz)',
    '{anyelement, timestamptz, timestamptz, scd2_match}');
CALL scd2_private.set_input_types('transitions(text, text, timestamptz, timestamptz)',
    '{text, text, timestamptz, timestamptz, scd2_match}');
CALL scd2_private.set_input_types('transitions(regclass, text, timestamptz, timestamptz)',
    '{regclass, text, timestamptz, timestamptz, scd2_match}');

\ir ../install/22-match.sql
