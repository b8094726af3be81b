/*
 * source_triggers.h
 *		Commands that decide where a source's triggers are, and whether they
 *		fire.
 */
#ifndef SCD2_DDL_SOURCE_TRIGGERS_H
#define SCD2_DDL_SOURCE_TRIGGERS_H

#include "nodes/parsenodes.h"

/* For the start of any command, once its target is locked, and for its end. */
extern void scd2_begin_source_triggers(Node *command);
extern void scd2_finish_source_triggers(Node *command);

#endif /* SCD2_DDL_SOURCE_TRIGGERS_H */
