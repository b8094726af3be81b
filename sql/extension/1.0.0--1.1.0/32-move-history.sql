\ir ../install/32-move-history.sql
