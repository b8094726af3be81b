\ir ../install/53-correct.sql
