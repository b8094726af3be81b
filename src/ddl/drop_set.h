/*
 * drop_set.h
 *		What a DROP is going to take with it.
 */
#ifndef SCD2_DDL_DROP_SET_H
#define SCD2_DDL_DROP_SET_H

#include "catalog/objectaddress.h"
#include "utils/hsearch.h"

typedef struct Scd2DropSet
{
	HTAB *set;
	List *objects; /* of ObjectAddress, in the order found */
} Scd2DropSet;

extern Scd2DropSet *scd2_new_drop_set(void);

/* Add an object, and all that CASCADE would drop with it. */
extern void scd2_add_to_drop_set(Scd2DropSet *drop_set, ObjectAddress object);

extern bool scd2_in_drop_set(const Scd2DropSet *drop_set, Oid classid,
							 Oid objectid);

#endif /* SCD2_DDL_DROP_SET_H */
