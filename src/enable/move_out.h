/*
 * move_out.h
 *		Moving a table's history out to a destination.
 */
#ifndef SCD2_ENABLE_MOVE_OUT_H
#define SCD2_ENABLE_MOVE_OUT_H

/* Raise an error if a history-mode table's history cannot go to this schema. */
extern void scd2_check_movable(Oid relid, const char *schema);

/* Move it, for the table's owner.  Does nothing to any other kind of table. */
extern void scd2_move_out(Oid relid, const char *schema);

#endif /* SCD2_ENABLE_MOVE_OUT_H */
