/*
 * destination.h
 *		Refusing commands that would put a destination out of step.
 */
#ifndef SCD2_DDL_DESTINATION_H
#define SCD2_DDL_DESTINATION_H

#include "nodes/parsenodes.h"

/* For the start of any command. */
extern void scd2_guard_destinations(Node *command);

/* A destination to which a command would add a foreign key, or InvalidOid. */
extern Oid scd2_referenced_destination(const Node *node);

#endif /* SCD2_DDL_DESTINATION_H */
