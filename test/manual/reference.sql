-- Print each difference between the catalog and docs/reference.md, whose text is
-- in the variable "page".

CREATE TEMP VIEW sections AS
SELECT split_part(body, E'\n', 1) AS name, body
  FROM regexp_split_to_table(:'page', '\n### ') WITH ORDINALITY s (body, n)
 WHERE n > 1;

CREATE TEMP VIEW public_objects AS
SELECT classid, objid
  FROM pg_depend d JOIN pg_extension e ON e.oid = refobjid
 WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e' AND extname = 'scd2'
   AND (pg_identify_object(classid, objid, 0)).schema = 'public'
   AND coalesce(obj_description(objid, classid::regclass::name), '') NOT LIKE 'internal%';

-- The names of a function's arguments and then of its result's columns.
CREATE TEMP VIEW declared AS
SELECT proname::text AS name, coalesce(array_to_string(proargnames, ' '), '') AS names
  FROM pg_proc JOIN public_objects ON (classid, objid) = (tableoid, oid);

-- The same from each signature, as a pattern: NULL::t and 't' stand for any name.
CREATE TEMP VIEW written AS
SELECT name, array_to_string(ARRAY(
           SELECT coalesce(m[1], '\w+')
             FROM regexp_matches(signature, '[(,]\s*(?:NULL::|''t''|([a-z_]+) [a-z])', 'g') m), ' ') AS names
  FROM sections,
       regexp_split_to_table(substring(body FROM '(?s)```text\n(?:CALL )?([^`]*)```'), '\n(?=\S)') signature
 WHERE starts_with(signature, name || '(');

CREATE TEMP VIEW view_columns AS
SELECT relname::text AS name, attname
  FROM pg_class c JOIN public_objects ON (classid, objid) = (c.tableoid, c.oid)
  JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
 WHERE relkind = 'v';

LOAD 'scd2';
CREATE TEMP VIEW names AS
SELECT name FROM declared UNION SELECT name FROM view_columns
UNION SELECT name FROM pg_settings WHERE name LIKE 'scd2.%';

SELECT 'no section: ' || name FROM (TABLE names EXCEPT SELECT name FROM sections) s
UNION ALL
SELECT 'does not exist: ' || name FROM (SELECT name FROM sections EXCEPT TABLE names) s
UNION ALL
SELECT DISTINCT format('no signature: %s(%s)', name, names) FROM declared d
 WHERE NOT EXISTS (SELECT FROM written w WHERE w.name = d.name AND d.names ~ ('^' || w.names || '$'))
UNION ALL
SELECT format('wrong signature: %s(%s)', name, names) FROM written w
 WHERE NOT EXISTS (SELECT FROM declared d WHERE w.name = d.name AND d.names ~ ('^' || w.names || '$'))
UNION ALL
SELECT format('no column: %s.%s', name, attname) FROM view_columns JOIN sections USING (name)
 WHERE strpos(body, '`' || attname || '`') = 0
ORDER BY 1;
