/*
 * hook.h
 *		The planner's and the executor's hooks.
 */
#ifndef SCD2_PLAN_HOOK_H
#define SCD2_PLAN_HOOK_H

extern void scd2_plan_init(void);

#endif /* SCD2_PLAN_HOOK_H */
