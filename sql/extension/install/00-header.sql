-- The install script is the files of this folder, joined in order of name.
--
-- PUBLIC keeps EXECUTE on every function, and each checks its caller.  A role's
-- GRANT ... ON ALL FUNCTIONS IN SCHEMA would fail on one that it could not run.

\echo Use "CREATE EXTENSION scd2" to load this file. \quit
