/*
 * load_log.h
 *		Making the load log follow a history to another table.
 */
#ifndef SCD2_SCHEMA_LOAD_LOG_H
#define SCD2_SCHEMA_LOAD_LOG_H

/* The caller has checked that the current role owns both tables. */
extern void scd2_move_load_log(Oid from, Oid to);

#endif /* SCD2_SCHEMA_LOAD_LOG_H */
