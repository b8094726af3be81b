/*
 * loader.h
 *		Having the planner load the library.
 */
#ifndef SCD2_PLAN_LOADER_H
#define SCD2_PLAN_LOADER_H

extern void scd2_loader_init(void);

#endif /* SCD2_PLAN_LOADER_H */
