\ir ../install/50-check.sql
