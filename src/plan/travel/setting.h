/*
 * setting.h
 *		The setting scd2.as_of: the instant at which a connection reads.
 */
#ifndef SCD2_PLAN_TRAVEL_SETTING_H
#define SCD2_PLAN_TRAVEL_SETTING_H

#include "datatype/timestamp.h"

#define SCD2_RETURN_HINT "Return to the present with SELECT scd2_travel(NULL)."

/* Has the connection asked for the past?  Has it ever? */
extern bool scd2_travelling;
extern bool scd2_has_travelled;

/*
 * The instant of a travelling connection, and a text that only that instant
 * has.  Both raise an error if the setting was given but could not be applied.
 */
extern TimestampTz scd2_travel_instant(void);
extern const char *scd2_travel_instant_text(void);

extern void scd2_travel_setting_init(void);

#endif /* SCD2_PLAN_TRAVEL_SETTING_H */
