\ir ../install/46-csv.sql
