\ir ../install/23-questions.sql
