/*
 * in_place.h
 *		Putting a table itself in history mode, or changing its settings.
 */
#ifndef SCD2_ENABLE_IN_PLACE_H
#define SCD2_ENABLE_IN_PLACE_H

#include "enable/options.h"

extern void scd2_enable_in_place(Oid live, Scd2Options *options);
extern void scd2_enable_again(const Scd2Table *table, Scd2Options *options);

#endif /* SCD2_ENABLE_IN_PLACE_H */
