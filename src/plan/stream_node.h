/*
 * stream_node.h
 *		The plan node that streams transitions().
 */
#ifndef SCD2_PLAN_STREAM_NODE_H
#define SCD2_PLAN_STREAM_NODE_H

#include "nodes/extensible.h"
#include "read/transitions.h"

/*
 * The node's one child runs scd2_transitions_sql().  Its custom_exprs are the
 * arguments since, until and match, and its custom_scan_tlist has each column
 * of the function's result.
 */
extern const CustomScanMethods scd2_stream_methods;

/* The rest of a call, as the node's custom_private. */
extern List *scd2_stream_private(const Scd2TransitionsCall *call);

#endif /* SCD2_PLAN_STREAM_NODE_H */
