-- scd2_end_of_day, and the periods of scd2_series.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;

SELECT scd2_end_of_day('2024-02-29'), scd2_end_of_day('2024-02-29', 'Asia/Tokyo');
SELECT scd2_end_of_day(NULL), scd2_end_of_day('infinity'), scd2_end_of_day('-infinity');
SELECT scd2_end_of_day('2024-01-01', 'Nowhere/Land');
SELECT scd2_end_of_day('5000000-01-01');

-- It is that date, and a microsecond later it is the next.  Clocks change at
-- midnight in Sao Paulo and go back to midnight in Havana.
SELECT zone, count(*) FILTER (WHERE (last AT TIME ZONE zone)::date = day AND
                 ((last + '1 microsecond') AT TIME ZONE zone)::date = day + 1) AS right
FROM unnest('{America/New_York,America/Sao_Paulo,America/Havana,Australia/Lord_Howe}'::text[]) zone,
     generate_series(0, 364) n, LATERAL (SELECT date '2017-01-01' + n) d (day),
     scd2_end_of_day(day, zone) last
GROUP BY zone ORDER BY zone;

CREATE TABLE read_calendar (id int PRIMARY KEY, v text);
INSERT INTO read_calendar VALUES (1, 'first');
SELECT scd2_enable('read_calendar', start => '-infinity');
BEGIN;
SELECT FROM scd2_set_time('2024-04-01 02:00');
UPDATE read_calendar SET v = 'second';
COMMIT;

PREPARE periods (timestamptz, timestamptz, interval, text) AS
SELECT period_start, (version).v FROM scd2_series(NULL::read_calendar, $1, $2, $3, $4) ORDER BY 1;

-- That change came in April in London, and in March in New York.
EXECUTE periods ('2024-02-01', '2024-05-01', '1 month', NULL);
EXECUTE periods ('2024-02-01 America/New_York', '2024-05-01 America/New_York', '1 month', 'America/New_York');
BEGIN;
SET LOCAL TimeZone = 'America/New_York';
EXECUTE periods ('2024-02-01', '2024-05-01', '1 month', NULL);

-- A day may have 23 or 25 hours; an hour is an hour.
EXECUTE periods ('2024-03-09', '2024-03-12', '1 day', NULL);
EXECUTE periods ('2024-11-03', '2024-11-03 03:00', '1 hour', NULL);
COMMIT;

-- February does not pull later months back, and the last period is whole.
EXECUTE periods ('2023-12-31', '2024-03-31 00:01', '1 month', NULL);

-- Samoa had no 30 December 2011.
EXECUTE periods ('2011-12-29 Pacific/Apia', '2012-01-02 Pacific/Apia', '1 day', 'Pacific/Apia');

-- Active rows outlast the open end.
EXECUTE periods ('9999-12-30', '10000-01-01', '1 day', NULL);
EXECUTE periods ('2024-01-01', '2024-01-01', '1 day', NULL);
EXECUTE periods ('2024-01-02', '2024-01-01', '1 day', NULL);

SELECT count(*) FROM scd2_series(NULL::read_calendar, '2024-01-01', timestamptz '2024-01-01' + '100000 s', '1 s');
EXECUTE periods ('2024-01-01', '2025-01-01', '1 microsecond', NULL);
EXECUTE periods ('2024-01-01', '2025-01-01', '0', NULL);
\set VERBOSITY terse
EXECUTE periods ('2024-01-01', '2025-01-01', '-1 day', NULL);
EXECUTE periods ('2024-01-01', '2025-01-01', '1 month -30 days', NULL);
EXECUTE periods ('2024-01-01', '2025-01-01', NULL, NULL);
EXECUTE periods ('2024-01-01', '2025-01-01', '100000000 years', NULL);
EXECUTE periods ('2024-01-01', '2025-01-01', '1 hour', 'Nowhere/Land');
EXECUTE periods ('-infinity', '2025-01-01', '1 day', NULL);
EXECUTE periods ('2024-01-01', 'infinity', '1 day', NULL);
EXECUTE periods ('2024-01-01', NULL, '1 day', NULL);

-- Bare dates are in the session's zone, whatever the periods are in.
SELECT count(*) FROM scd2_series(NULL::read_calendar, '2024-01-01', '2024-04-01', '1 month', 'America/New_York');

-- Intervals can be infinite from PostgreSQL 17 on.
DO $$
BEGIN
    PERFORM scd2_series(NULL::read_calendar, '2024-01-01', '2025-01-01', 'infinity'::text::interval);
    RAISE 'accepted';
EXCEPTION WHEN invalid_parameter_value OR invalid_datetime_format THEN
END $$;

SET client_min_messages = error;
DROP TABLE read_calendar CASCADE;
