\ir ../install/52-retention.sql
