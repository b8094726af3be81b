/*
 * drop_set.h
 *		What a DROP is going to take with it.
 */
#ifndef SCD2_DDL_DROP_SET_H
#define SCD2_DDL_DROP_SET_H

#include "catalog/objectaddress.h"
#include "utils/hsearch.h"

typedef struct Scd2Doomed
{
	HTAB *set;
	List *objects; /* of ObjectAddress, in the order found */
} Scd2Doomed;

extern Scd2Doomed *scd2_new_doomed(void);

/* Add an object, and all that CASCADE would drop with it. */
extern void scd2_doom(Scd2Doomed *doomed, ObjectAddress object);

extern bool scd2_is_doomed(const Scd2Doomed *doomed, Oid classid, Oid objectid);

#endif /* SCD2_DDL_DROP_SET_H */
