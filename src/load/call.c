/*
 * call.c
 *		The arguments and the result that the load functions have in common.
 *
 * Rights: a source is only opened here.  The query that reads it checks them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "load/call.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/rel.h"

bool
scd2_logs_errors(FunctionCallInfo fcinfo, int argno)
{
	static const char *const words[] = {"raise", "log", NULL};

	return scd2_word_arg(fcinfo, argno, "on_error", words) != 0;
}

Relation
scd2_open_source_relation(Oid relid)
{
	Relation rel = try_relation_open(relid, AccessShareLock);
	char relkind;

	if (rel == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	relkind = rel->rd_rel->relkind;
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_VIEW && relkind != RELKIND_MATVIEW &&
		relkind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot load from \"%s\"", RelationGetRelationName(rel)),
				errhint("The source must be a table, a view, a materialized "
						"view or a foreign table."));
	return rel;
}

Datum
scd2_load_result(FunctionCallInfo fcinfo, const Scd2Load *load)
{
	Datum values[] = {
		CStringGetTextDatum(scd2_load_status_name(load->status)),
		Int64GetDatum(load->counts.inserted),
		Int64GetDatum(load->counts.updated),
		Int64GetDatum(load->counts.deleted),
		Int64GetDatum(load->counts.unchanged),
		Int64GetDatum(load->counts.skipped),
		load->message ? CStringGetTextDatum(load->message) : (Datum) 0,
	};
	bool nulls[lengthof(values)] = {false};

	nulls[lengthof(values) - 1] = load->message == NULL;
	return scd2_result_row(fcinfo, values, nulls, lengthof(values));
}
