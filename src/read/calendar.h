/*
 * calendar.h
 *		Days and months in a time zone.
 *
 * A NULL zone is the session's.
 */
#ifndef SCD2_READ_CALENDAR_H
#define SCD2_READ_CALENDAR_H

#include "datatype/timestamp.h"

/* So many steps after a finite time, with no drift at the ends of months. */
extern TimestampTz scd2_add_steps(TimestampTz from, const Interval *step,
								  int count, text *zone);

/* Raises an error if the zone is unknown. */
extern void scd2_check_zone(text *zone);

/* Warn if "since" is midnight in the session's zone, but not in this one. */
extern void scd2_warn_of_other_midnight(TimestampTz since, text *zone);

#endif /* SCD2_READ_CALENDAR_H */
