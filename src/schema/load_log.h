/*
 * load_log.h
 *		What schema changes need of the load log.
 */
#ifndef SCD2_SCHEMA_LOAD_LOG_H
#define SCD2_SCHEMA_LOAD_LOG_H

/* The caller has checked that the current role owns both tables. */
extern void scd2_move_load_log(Oid from, Oid to);

/* Has the table ever been given an extract or a feed? */
extern bool scd2_is_fed_by_loads(Oid relid);

#endif /* SCD2_SCHEMA_LOAD_LOG_H */
