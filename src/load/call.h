/*
 * call.h
 *		The arguments and the result that the load functions have in common.
 */
#ifndef SCD2_LOAD_CALL_H
#define SCD2_LOAD_CALL_H

#include "fmgr.h"
#include "load/audit.h"

/* Does the argument on_error say 'log'? */
extern bool scd2_logs_errors(FunctionCallInfo fcinfo, int argno);

/* The row (status, inserted, updated, deleted, unchanged, skipped, message). */
extern Datum scd2_load_result(FunctionCallInfo fcinfo, const Scd2Load *load);

#endif /* SCD2_LOAD_CALL_H */
