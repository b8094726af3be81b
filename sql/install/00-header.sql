-- The install script is the files of this folder, joined in order of name.

\echo Use "CREATE EXTENSION scd2" to load this file. \quit
