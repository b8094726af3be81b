-- What users build on scd2's functions and views, over the tables of the
-- release's test/backup/fixture.sql.  An update may drop none of it.

SET client_min_messages = error;
CREATE SCHEMA reports AUTHORIZATION keeper;
SET ROLE keeper;
SET search_path = reports, app, public;

CREATE VIEW typed_as_of AS SELECT id, price FROM as_of(NULL::plans, '2026-01-15');
CREATE VIEW named_as_of AS SELECT key, data FROM as_of('app.orders', '2026-01-15');
CREATE VIEW regclass_as_of AS SELECT key, data FROM as_of('orders'::regclass, '2026-02-15');
CREATE VIEW generated_as_of AS SELECT region, id, holder FROM seats_as_of(scd2_end_of_day('2026-01-15'));
CREATE VIEW one_key AS SELECT price FROM plans_as_of('2026-01-15', 1);
CREATE VIEW typed_current AS SELECT id, login FROM current_view(NULL::members);
CREATE VIEW named_current AS SELECT key, data FROM current_view('app.tags');
CREATE VIEW generated_current AS SELECT id, amount FROM orders_current;
CREATE VIEW generated_history AS SELECT id, page, _scd2_start, _scd2_end FROM visits_history;
CREATE VIEW typed_changes AS
  SELECT changed_at, operation, changed_columns, (old_row).price AS was, (new_row).price
    FROM transitions(NULL::plans, since => '2026-01-15');
CREATE VIEW named_changes AS SELECT * FROM transitions('app.plans', 'price');
CREATE VIEW regclass_changes AS SELECT * FROM transitions('visits'::regclass);
CREATE VIEW period AS SELECT id, price FROM scd2_between(NULL::plans, '2026-01-01', '2026-03-01');
CREATE VIEW net_change AS
  SELECT operation, changed_columns FROM scd2_diff(NULL::plans, '2026-01-15', '2026-02-15');
CREATE VIEW months AS
  SELECT period_start, (version).price
    FROM scd2_series(NULL::plans, '2026-01-01', '2026-02-15', '1 month');
CREATE MATERIALIZED VIEW kept AS SELECT count(*) FROM transitions('app.cities');

CREATE VIEW settings AS SELECT tbl, archive, layout, mode, key, ignore FROM scd2_tables;
CREATE VIEW loads AS SELECT "table", operation, status, rows_updated_or_inserted FROM scd2_audit;
CREATE VIEW load_warnings AS SELECT "table", kind FROM scd2_audit_warning;
CREATE VIEW problems AS SELECT * FROM scd2_check();
CREATE VIEW noise AS SELECT column_name, changes FROM scd2_noisy_columns('plans');
CREATE VIEW restore_preview AS SELECT * FROM scd2_restore('cities', '2026-01-15', dry_run => true);

-- Bodies that are stored parsed, and so depend on the functions that they call.
CREATE FUNCTION nightly() RETURNS text
  RETURN (scd2_sync('app.rates', 'rate_source', 'code', at => '2026-04-01')).status;
CREATE FUNCTION hourly() RETURNS text
  RETURN (scd2_apply('cities', 'feed', 'at', 'op', 'code'::name)).status;
CREATE FUNCTION move_in(tbl regclass, source regclass) RETURNS bigint
  RETURN (scd2_import(tbl, source, 'dbt')).imported;
CREATE FUNCTION keep(tbl regclass) RETURNS text
  RETURN scd2_enable(tbl, layout => 'split')::text;
