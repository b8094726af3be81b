-- The update script is the files of this folder, joined in order of name.

\echo Use "ALTER EXTENSION scd2 UPDATE" to load this file. \quit

-- Give a function other input types, ready for CREATE OR REPLACE to supply its
-- new names and defaults.  The new list must begin with types that accept the
-- old arguments.
--
-- No command does this.  Users' views and grants forbid dropping the function,
-- and an overload would make every call that relies on a default ambiguous.  A
-- stored call keeps working, as the planner adds the defaults that it lacks.
CREATE PROCEDURE scd2_private.set_input_types(func regprocedure, types regtype[])
LANGUAGE sql
SET search_path = pg_catalog, pg_temp
AS $$
    UPDATE pg_proc
    SET pronargs = cardinality(types),
        proargtypes = array_to_string(types::oid[], ' ')::oidvector,
        proallargtypes = CASE WHEN proargmodes IS NOT NULL
            THEN types::oid[] || proallargtypes[pronargs + 1:] END,
        proargmodes = CASE WHEN proargmodes IS NOT NULL
            THEN array_fill('i'::"char", ARRAY[cardinality(types)]) || proargmodes[pronargs + 1:] END,
        proargnames = proargnames[:pronargs]
            || array_fill(''::text, ARRAY[cardinality(types) - pronargs])
            || proargnames[pronargs + 1:],
        pronargdefaults = 0,
        proargdefaults = NULL
    WHERE oid = func;
$$;
