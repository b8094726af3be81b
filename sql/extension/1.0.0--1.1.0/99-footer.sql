DROP PROCEDURE scd2_private.set_input_types;
