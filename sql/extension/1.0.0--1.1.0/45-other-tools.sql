\ir ../install/45-other-tools.sql
