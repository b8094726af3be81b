\ir ../install/33-schema.sql
