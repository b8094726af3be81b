\ir ../install/12-forward.sql
