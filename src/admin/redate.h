/*
 * redate.h
 *		Corrections that move a version's start or end.
 */
#ifndef SCD2_ADMIN_REDATE_H
#define SCD2_ADMIN_REDATE_H

#include "admin/correction.h"
#include "load/backfill/splice.h"

/* Return the new time, or raise an error if a version cannot be moved to it. */
extern TimestampTz scd2_check_redating(const Scd2Correction *correction);

/* Note the work in a splice that has the correction's parameters. */
extern void scd2_redate(const Scd2Correction *correction, Scd2Splice *splice,
						TimestampTz time);

#endif /* SCD2_ADMIN_REDATE_H */
