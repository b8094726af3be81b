\ir ../install/33-shards.sql
