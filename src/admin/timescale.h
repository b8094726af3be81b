/*
 * timescale.h
 *		Measuring time by how many versions an archive gained in it.
 */
#ifndef SCD2_ADMIN_TIMESCALE_H
#define SCD2_ADMIN_TIMESCALE_H

#include "admin/ranges.h"

typedef struct Scd2Timescale Scd2Timescale;

extern Scd2Timescale *scd2_make_timescale(const Scd2Range *ranges, int count);
extern double scd2_position_of(const Scd2Timescale *scale, TimestampTz time);

#endif /* SCD2_ADMIN_TIMESCALE_H */
