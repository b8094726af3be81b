-- An erasure finds a person by a value that only a replaced version still has,
-- whatever has become of its column.
SELECT to_regcollation('"und-x-icu"') IS NULL AS without_icu \gset
\if :without_icu
\quit
\endif
SET TimeZone = 'UTC';
SET client_min_messages = error;
CREATE SCHEMA erase_replaced;
SET search_path = erase_replaced, public;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE model (id int PRIMARY KEY, email text, phone text, nick text COLLATE caseless,
                    score numeric(6,2), seen timestamptz, note text);

-- Each step erases one person, and says how many versions went and who is left.
CREATE FUNCTION erase(tbl regclass, side regclass, match jsonb, replace jsonb = NULL,
                      OUT versions bigint, OUT kept text) LANGUAGE plpgsql AS $$
BEGIN
    versions := scd2_erase(tbl, match, replace);
    EXECUTE format('SELECT string_agg(key ->> 0, '' '' ORDER BY key) FROM %s', side) INTO kept;
END $$;

CREATE FUNCTION steps(t text, side regclass) RETURNS TABLE (step text, versions bigint, kept text)
LANGUAGE plpgsql AS $$
DECLARE
    ddl text;
    match jsonb;
    replace jsonb;
BEGIN
    FOR step, ddl, match, replace IN VALUES
        ('collation', NULL, '{"nick": "NICK1"}', NULL),
        ('spelling', NULL, '{"Score": 2}', NULL),
        ('time zone', NULL, '{"seen": "2020-01-03 09:00+09"}', NULL),
        ('renamed', 'RENAME email TO "it''s"', '{"it''s": "4@x"}', NULL),
        ('name reused: nobody', 'RENAME note TO email', '{"email": "5@x"}', NULL),
        ('replace', NULL, '{"it''s": "5@x"}', '{"it''s": null}'),
        ('dropped', 'DROP phone', '{"phone": "p6"}', NULL),
        ('added again', 'ADD phone int', '{"phone_retired_1": "p7"}', NULL),
        ('retyped', 'ALTER score TYPE int', '{"score_retired_1": "8.00"}', NULL),
        ('retyped, renamed', 'RENAME score TO points', '{"points": 9}', NULL),
        ('key retyped', 'ALTER id TYPE text USING ''k'' || id', '{"id": "k10"}', NULL),
        ('key retyped, by value', NULL, '{"it''s": "11@x", "nick": "nick11"}', NULL)
    LOOP
        IF ddl IS NOT NULL THEN
            EXECUTE format('ALTER TABLE %I %s', t, ddl);
        END IF;
        SELECT * INTO versions, kept FROM erase(t::regclass, side, match, replace);
        RETURN NEXT;
    END LOOP;
END $$;

CREATE TABLE here (LIKE model INCLUDING ALL);
CREATE TABLE beside (LIKE model INCLUDING ALL);
INSERT INTO model SELECT n, n || '@x', 'p' || n, 'nick' || n, n, date '2019-12-31' + n, 'note'
FROM generate_series(1, 12) n;
INSERT INTO here TABLE model;
INSERT INTO beside TABLE model;
SELECT scd2_enable('here'), scd2_enable('beside', destination => 'erase_replaced_history');
SELECT scd2_correct(t, '{"note": "note"}',
                    '{"email": "", "phone": "", "nick": "", "score": 0.5, "seen": null}')
FROM unnest('{here, beside}'::regclass[]) t;
UPDATE here SET note = 'later';
UPDATE beside SET note = 'later';
SET TimeZone = 'America/Lima';
SELECT * FROM steps('here', 'here_scd2_replaced');
SELECT * FROM steps('beside', 'erase_replaced_history.beside_scd2_replaced');

-- What is dropped from the archive, or omitted with its history, goes here too.
ALTER TABLE here_scd2_archive DROP phone_retired_1;
SELECT scd2_enable('here', omit => '{"it''s"}'::text[], drop_history => true);
SELECT key, version FROM here_scd2_replaced;
SELECT count(*) FROM scd2_check('here');
SELECT count(*) FROM scd2_check('beside');

DROP SCHEMA erase_replaced, erase_replaced_history CASCADE;
