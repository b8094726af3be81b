/*
 * unrelated.h
 *		Telling cheaply that a command has nothing to do with history.
 */
#ifndef SCD2_DDL_UNRELATED_H
#define SCD2_DDL_UNRELATED_H

#include "nodes/nodes.h"

/*
 * Call at the start of every command.  True means that neither its start nor
 * its end needs any work; false only that they may.
 */
extern bool scd2_is_unrelated(const Node *command);

#endif /* SCD2_DDL_UNRELATED_H */
