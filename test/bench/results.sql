-- The benchmark's samples, and the tables made of them.

CREATE TABLE samples (
	n serial, work text, contender text, round int, figure float8 NOT NULL, answer text,
	buffers bigint);

CREATE PROCEDURE check_answers() LANGUAGE plpgsql AS $$
DECLARE
	wrong text;
BEGIN
	SELECT format('%s: %s', work, string_agg(contender || ' has ' || answer, ', '))
	INTO wrong FROM samples WHERE answer <> ''
	GROUP BY work, round HAVING count(DISTINCT answer) > 1;
	IF FOUND THEN
		RAISE 'the contenders disagree on %', wrong;
	END IF;
END $$;

-- Three significant digits, or a whole number.
CREATE FUNCTION shown(x float8) RETURNS text LANGUAGE sql RETURN
	round(x::numeric, CASE WHEN abs(x) >= 100 OR x = 0 THEN 0
		ELSE least(2 - floor(log(abs(x)))::int, 3) END);

CREATE TYPE cell AS (work text, contender text, cell text, place int);

CREATE FUNCTION figures(contenders text[]) RETURNS SETOF cell LANGUAGE sql AS $$
	SELECT work, contender, shown(percentile_cont(0.5) WITHIN GROUP (ORDER BY figure)),
		array_position(contenders, contender)
	FROM samples GROUP BY work, contender ORDER BY min(n)
$$;

-- A ratio is taken within each round, so that drift between rounds cancels.
CREATE FUNCTION ratios(contenders text[]) RETURNS SETOF cell LANGUAGE sql AS $$
	SELECT s.work, s.contender,
		CASE s.contender WHEN contenders[1]
		THEN shown(percentile_cont(0.5) WITHIN GROUP (ORDER BY s.figure)) || ' ms'
		ELSE shown(percentile_cont(0.5) WITHIN GROUP (ORDER BY s.figure / base.figure))
		END || coalesce(' (' || min(s.buffers) || ' buffers)', ''),
		array_position(contenders, s.contender)
	FROM samples s JOIN samples base USING (work, round)
	WHERE base.contender = contenders[1]
	GROUP BY s.work, s.contender ORDER BY min(s.n)
$$;
