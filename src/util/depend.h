/*
 * depend.h
 *		Finding what depends on an object.
 */
#ifndef SCD2_UTIL_DEPEND_H
#define SCD2_UTIL_DEPEND_H

#include "catalog/objectaddress.h"

/* The ObjectAddress of each direct dependent.  None of them is locked. */
extern List *scd2_dependents_of(Oid classid, Oid objectid);

#endif /* SCD2_UTIL_DEPEND_H */
