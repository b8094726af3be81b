/*
 * scd2.c
 *		Module start-up.
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;
