/*
 * move_history.h
 *		scd2_move_history(): carrying a history over to another table.
 */
#ifndef SCD2_ENABLE_MOVE_HISTORY_H
#define SCD2_ENABLE_MOVE_HISTORY_H

/*
 * If this table was made as a copy of a history-mode table, system columns
 * included, and has taken its name, carry the history over to it.
 */
extern void scd2_claim_history(Oid relid);

#endif /* SCD2_ENABLE_MOVE_HISTORY_H */
