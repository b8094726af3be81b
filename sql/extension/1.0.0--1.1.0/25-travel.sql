\ir ../install/25-travel.sql
