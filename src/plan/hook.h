/*
 * hook.h
 *		The planner hook that keeps closed versions out of writes.
 */
#ifndef SCD2_PLAN_HOOK_H
#define SCD2_PLAN_HOOK_H

extern void scd2_plan_init(void);

#endif /* SCD2_PLAN_HOOK_H */
