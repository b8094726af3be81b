\ir ../install/19-match-type.sql
