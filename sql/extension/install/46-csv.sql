-- Reading a CSV file.

CREATE FUNCTION scd2_csv(
    row_type anyelement,
    content text,
    delimiter text DEFAULT NULL,
    date_order text DEFAULT NULL,
    decimal_mark text DEFAULT NULL)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_csv IS
'the rows of a CSV file, however it was saved; what is ambiguous is an error';
