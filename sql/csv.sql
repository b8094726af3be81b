-- scd2_csv(): a file gives the same rows however it was saved, or a clear error.
CREATE SCHEMA files;
SET search_path = files, public;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO, MDY';

CREATE TABLE t (id int PRIMARY KEY, gone int, name text, mrr numeric, signed_up date);
ALTER TABLE t DROP gone;
SELECT scd2_enable('t');
CREATE TABLE clean AS SELECT * FROM scd2_csv(NULL::t_current,
    E'id,name,mrr,signed_up\n1,"Müller, ""Ann""",1234.50,2024-03-04\n2,,3,2024-01-31\n');
TABLE clean;

CREATE FUNCTION same(content text) RETURNS boolean
RETURN (SELECT array_agg(r::text) FROM scd2_csv(NULL::t_current, content) r)
     = (SELECT array_agg(c::text) FROM clean c);
\set ann '"Müller, ""Ann"""'
CREATE TABLE forms (form text, content text);
INSERT INTO forms VALUES
('semicolons', E'id;name;mrr;signed_up\n1;ANN;1234.50;2024-03-04\n2;;3;2024-01-31'),
('tabs', E'id\tname\tmrr\tsigned_up\n1\tANN\t1234.50\t2024-03-04\n2\t\t3\t2024-01-31\n'),
('bars', E'id|name|mrr|signed_up\n1|ANN|1234.50|2024-03-04\n2||3|2024-01-31\n'),
('order', E'signed_up,mrr,name,id\n2024-03-04,1234.50,ANN,1\n2024-01-31,3,,2\n'),
('names', E'ID,Name , MRR,"Signed\nup"\n1,ANN,1234.50,2024-03-04\n2,,3,2024-01-31\n'),
('byte order mark', E'\uFEFF"id",name,mrr,signed_up\n1,ANN,1234.50,2024-03-04\n2,,3,2024-01-31\n'),
('line ends', E'id,name,mrr,signed_up\r\n1,ANN,1234.50,2024-03-04\r2,,3,2024-01-31\n'),
('title', E'sep=;\n5" report, by name\n\nid;name;mrr;signed_up\n1;ANN;1234.50;2024-03-04\n2;;3;2024-01-31\n'),
('empty rows', E'id,name,mrr,signed_up\n\n1,ANN,1234.50,2024-03-04\n  \n,,,\n2,,3,2024-01-31\n,\n\n'),
('spaces', E'id, name, mrr, signed_up\n1 , ANN ,\u00A01234.50, 2024-03-04\n2, , 3\u00A0, 2024-01-31\n'),
('all quoted', E'"id","name","mrr","signed_up"\n"1",ANN,"1234.50","2024-03-04"\n"2","","3","2024-01-31"\n'),
('trailing delimiter', E'id,name,mrr,signed_up,\n1,ANN,1234.50,2024-03-04,\n2,,3,2024-01-31,\n'),
('more columns', E',id,x,name,mrr,signed_up\n0,1,a,ANN,1234.50,2024-03-04\n1,2,b,,3,2024-01-31\n'),
('joined files', E'id,name,mrr,signed_up\n1,ANN,1234.50,2024-03-04\nid,name,mrr,signed_up\n2,,3,2024-01-31\n'),
('separate accent', E'id,name,mrr,signed_up\n1,"Mu\u0308ller, ""Ann""",1234.50,2024-03-04\n2,,3,2024-01-31\n'),
('European', E'id;name;mrr;signed_up\n1;ANN;1.234,50;04.03.2024\n2;;3;31.01.2024\n'),
('French', E'id;name;mrr;signed_up\n1;ANN;1\u202F234,50;04/03/2024\n2;;3;31/01/2024\n'),
('American', E'id,name,mrr,signed_up\n1.0,ANN,"1,234.50",3/4/2024\n2.0,,3,1/31/2024\n'),
('month names', E'id,name,mrr,signed_up\n1,ANN,1234.50,4 Mar 2024\n2,,3e0,"Jan 31, 2024"\n');
SELECT form, same(replace(content, 'ANN', :'ann')) FROM forms;
SHOW DateStyle;

-- Values, one to a line.
CREATE TYPE number AS (v numeric);
CREATE TYPE whole AS (v bigint);
CREATE TYPE day AS (v date);
CREATE TYPE words AS (k text, v text);
SELECT * FROM scd2_csv(NULL::number, E'v\n3.142\n-.5\nNaN\n"12,34,567.8"\n1''000\n');
SELECT * FROM scd2_csv(NULL::number, E'v\n3.142\n"0,125"\n');
SELECT * FROM scd2_csv(NULL::number, E'v\n3.142\n');
SELECT * FROM scd2_csv(NULL::number, E'v\n"1,200"\n', decimal_mark => ',');
SELECT * FROM scd2_csv(NULL::whole, E'v\n"1,200"\n"1,000,000"\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n03/04/2024\n1/2/24\n2024/01/02\n05/05/2024\ninfinity', date_order => 'dmy');
SELECT * FROM scd2_csv(NULL::day, E'v\n05/05/2024\n20240102\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n31/01/2024\n01/30/2024\n29/01/2024\n');
CREATE TYPE price AS (v money);
SELECT v::numeric FROM scd2_csv(NULL::price, E'v;\n12,5;\n7;');

-- What is ambiguous is an error that says how to settle it.
SELECT * FROM scd2_csv(NULL::day, E'Title\n\nv\n2024-01-01\n03/04/2024\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n03/04/2024\n31/01/2024\n01/31/2024\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n31/01/2024\n03/04/2024\n2024-01-01\n01/31/2024\n');
SELECT * FROM scd2_csv(NULL::number, E'v;\n1,5;\n1,200;\n7;\n1.5;\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n1/31/65\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n310124\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n1/31/2024\n', date_order => 'DMY');
SELECT * FROM scd2_csv(NULL::number, E'v\n"1,200"\n');
SELECT * FROM scd2_csv(NULL::number, E'v\n3.142\n', delimiter => ';');
SELECT * FROM scd2_csv(NULL::whole, E'v\n1.000\n');
SELECT * FROM scd2_csv(NULL::number, E'v\n12.5\n', decimal_mark => ',');

-- Values that are wrong.  Lines are counted as an editor does.
SELECT * FROM scd2_csv(NULL::whole, E'x,v\n"a\r\nb\nc",1\nd,1.23457E+15\n');
SELECT * FROM scd2_csv(NULL::whole, E'v\n12.5\n');
SELECT * FROM scd2_csv(NULL::number, E'v\n"1,23,4"\n');
SELECT * FROM scd2_csv(NULL::day, E'v\n45322\n');
CREATE TYPE days AS (v date[]);
\set VERBOSITY terse
SELECT * FROM scd2_csv(NULL::days, E'v\n{03/04/2024}\n');
\set VERBOSITY default
CREATE DOMAIN code AS varchar(2) NOT NULL;
CREATE TYPE coded AS (k int, v code);
SELECT * FROM scd2_csv(NULL::coded, E'k,v\n1,abc\n');
SELECT * FROM scd2_csv(NULL::coded, E'k,v\n1,\n');
SHOW DateStyle;
SELECT '03/04/2024'::date;

-- Files that are wrong.
SELECT * FROM scd2_csv(NULL::words, E'a,b\nc,d\n');
SELECT * FROM scd2_csv(NULL::words, '');
SELECT * FROM scd2_csv(NULL::words, E'Title\nk,value\na,b\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v,v\na,b,c\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v\na,b\nc\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v\nBo, Inc.,b\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v\na,b\nBo, Inc.,\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v\na,5" disk\nb,7" disk\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v\na,b\nc,"open\nd,e\n');
SELECT * FROM scd2_csv(NULL::words, E'k,v\na,1\nTotal,1\n');

-- Neither COPY's end marker nor the size of its buffer means anything.
CREATE TYPE word AS (v text);
SELECT * FROM scd2_csv(NULL::word, E'v\na\n\\.\n"b\n\\.\nc"\n');
SELECT count(*), bool_and(v = repeat('é', n / 2) || repeat('x', n % 2))
FROM generate_series(65530, 65540) n,
     scd2_csv(NULL::word, E'v\n' || repeat(repeat('é', n / 2) || repeat('x', n % 2) || E'\n', 2));
SELECT count(*) FROM scd2_csv(NULL::words, 'k,v');

-- A history-mode table needs no system columns, and lends its time zone.
CREATE TABLE events (id int PRIMARY KEY, at timestamptz, twice int GENERATED ALWAYS AS (2 * id) STORED);
SELECT scd2_enable('events', time_zone => 'Europe/Berlin');
SET client_min_messages = notice;
SELECT id, at, twice, _scd2_start FROM scd2_csv(NULL::events, E'id,at,Other\n1,31.01.2024 10:00,x\n');
SET client_min_messages = warning;
SELECT * FROM scd2_csv(NULL::events_current, E'id:at:twice\n1:"2024-07-01 10:00":2\n', ':');
SHOW TimeZone;

-- Arguments.
SELECT * FROM scd2_csv(NULL::int, 'v');
SELECT * FROM scd2_csv(NULL::word, NULL);
SELECT * FROM scd2_csv(NULL::word, 'v', delimiter => ';;');
SELECT * FROM scd2_csv(NULL::word, 'v', date_order => 'DM');
SELECT * FROM scd2_csv(NULL::word, 'v', decimal_mark => ';');
CREATE TYPE nothing AS ();
SELECT * FROM scd2_csv(NULL::nothing, 'v');
SELECT * FROM scd2_csv(NULL::word, repeat(repeat('v', 1024), 256 * 1024 + 1));

SET client_min_messages = error;
DROP SCHEMA files CASCADE;
