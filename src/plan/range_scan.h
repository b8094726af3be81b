/*
 * range_scan.h
 *		The scan that finds one key's versions in a period.
 */
#ifndef SCD2_PLAN_RANGE_SCAN_H
#define SCD2_PLAN_RANGE_SCAN_H

#include "nodes/extensible.h"

#define SCD2_RANGE_SCAN_NAME "scd2 versions"

/*
 * The plan node is a scan of the archive.  Its one child scans the active rows,
 * and has the same target list.
 *
 * custom_exprs holds the comparisons, each an OpExpr with a column of the
 * archive on its left and no such column on its right: "=" for each column of
 * the key, then "<" or "<=" for the start, then ">" or ">=" for the end.
 * custom_private holds the OID of the archive's primary key.
 */
extern const CustomScanMethods scd2_range_scan_methods;

#endif /* SCD2_PLAN_RANGE_SCAN_H */
