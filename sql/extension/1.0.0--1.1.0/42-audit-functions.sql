\ir ../install/42-audit-functions.sql
