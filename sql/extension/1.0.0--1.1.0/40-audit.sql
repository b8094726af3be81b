-- The load log keeps the time of each extract, and who corrected what and why.

ALTER TABLE scd2_private.audit_log
    ADD archive oid,
    ADD at timestamptz,
    ADD partial boolean,
    ADD match jsonb,
    ADD time_zone text,
    ADD actor text,
    ADD reason text;
CREATE INDEX audit_log_extracts ON scd2_private.audit_log (archive, at)
    WHERE status = 'Ok' AND at IS NOT NULL;

ALTER TABLE scd2_audit_dump
    ADD archive text,
    ADD at timestamptz,
    ADD partial boolean,
    ADD match jsonb,
    ADD time_zone text,
    ADD actor text,
    ADD reason text;
