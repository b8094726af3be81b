/*
 * retype.c
 *		Converting closed versions to a column's new type.
 *
 * The archive gets the conversion that the table got, USING clause included.
 * It is rehearsed first.  If any value fails to convert, or does not convert
 * back to what it was, the old values are also kept in a retired column, and
 * those that failed read as NULL.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/feed_events.h"
#include "schema/policies.h"
#include "schema/replaced.h"
#include "schema/retype.h"
#include "util/attempt.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"
#include "write/visit.h"

/* A conversion of the archive's column, and what trying it has shown. */
typedef struct Rehearsal
{
	const Scd2Retype *retype;
	Scd2Conversion conversion;
	Oid collation;
	bool omitted; /* so NULL must stay NULL */
	bool lossy;
	StringInfoData failed; /* TIDs, as the inside of an array literal */
} Rehearsal;

/* A key's conversion, as the side tables are to get it. */
typedef struct SideKeys
{
	const Scd2Link *link;
	const Rehearsal *rehearsal;
	const char *path;
	const char *using;
} SideKeys;

/* Try the conversion on a closed version, and note what goes wrong. */
static void
rehearse_row(TupleTableSlot *stored, void *arg)
{
	Rehearsal *r = arg;

	if ((r->omitted && slot_attisnull(stored, r->conversion.from.attnum)) ||
		(!r->lossy && scd2_converts_exactly(&r->conversion, stored)))
		return;

	r->lossy = true;
	if (!scd2_converts(&r->conversion, stored))
		appendStringInfo(&r->failed, "%s\"(%u,%u)\"", r->failed.len ? "," : "",
						 ItemPointerGetBlockNumber(&stored->tts_tid),
						 ItemPointerGetOffsetNumber(&stored->tts_tid));
}

static void
refuse_key(const Scd2Link *link, const char *column, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot change the type of key column \"%s\" of table \"%s\"",
			   column, get_rel_name(link->live)),
		errdetail_internal("%s", detail),
		errhint(
			"Write a USING clause that gives every old key a new one of its "
			"own, from that column alone."));
}

/* A conversion that gives another answer each time says nothing of the past. */
static void
check_repeatable(const Scd2Link *link, Rehearsal *r)
{
	Bitmapset *inputs = NULL;

	pull_varattnos(r->conversion.expr, 1, &inputs);
	if (r->retype->is_key &&
		(contain_volatile_functions(r->conversion.expr) ||
		 !bms_equal(inputs,
					bms_make_singleton(r->conversion.from.attnum -
									   FirstLowInvalidHeapAttributeNumber))))
		refuse_key(link, r->retype->column,
				   "Closed versions would no longer match their rows.");
	if (contain_volatile_functions(r->conversion.expr))
		r->conversion.expr = (Node *) makeNullConst(r->conversion.type,
													r->conversion.typmod,
													r->collation);
}

/*
 * Adds the retired column, and returns the action that fills it.  Until then
 * it holds just the values that do not convert, to flag their rows.
 */
static char *
keep_old_values(const Scd2Link *link, const Rehearsal *r, char **using)
{
	const char *column = quote_identifier(r->retype->column);
	char *name = scd2_retired_name(link, r->retype->column);
	const char *retired = quote_identifier(name);
	char *type = scd2_base_type_sql(r->conversion.from.atttypid,
									r->conversion.from.atttypmod);

	scd2_alter(link->archive, "ADD COLUMN %s %s", retired, type);
	scd2_copy_in_replaced(link->live, r->retype->column, name);
	if (!r->retype->is_key)
		scd2_alter(link->archive, "ALTER %s DROP NOT NULL", column);
	if (r->failed.len > 0)
	{
		if (r->retype->is_key)
			refuse_key(link, r->retype->column,
					   "The key of a closed version cannot be converted.");
		scd2_require_nullable(
			link->live, r->retype->column,
			"Write a USING clause that converts the values of closed versions too.");
		scd2_unguarded(
			link->archive,
			"UPDATE ONLY %s SET %s = %s WHERE ctid = ANY ('{%s}'::tid[])",
			scd2_qualified_name(link->archive), retired, column,
			r->failed.data);
		*using =
			psprintf("CASE WHEN pg_catalog.num_nulls(%s)::boolean THEN %s END",
					 retired, *using);
	}
	ereport(NOTICE,
			errmsg("closed versions keep their old values of \"%s\" in column "
				   "\"%s\" of \"%s\"",
				   r->retype->column, name, get_rel_name(link->archive)),
			errdetail("Not all of them convert exactly."));
	return psprintf(", ALTER %s TYPE %s USING %s", retired, type, column);
}

static char *
retype_action(const Rehearsal *r, const char *using)
{
	return psprintf("ALTER %s TYPE %s%s USING %s",
					quote_identifier(r->retype->column),
					scd2_qualified_type(r->conversion.type,
										r->conversion.typmod),
					scd2_collate_clause(r->collation), using);
}

static bool
keeps_equality(const Rehearsal *r)
{
	return r->collation == r->conversion.from.attcollation &&
		   lookup_type_cache(r->conversion.type, TYPECACHE_BTREE_OPFAMILY)
				   ->btree_opf == lookup_type_cache(r->conversion.from.atttypid,
													TYPECACHE_BTREE_OPFAMILY)
									  ->btree_opf;
}

/* Convert the side tables' keys, some of which may have no version. */
static void
convert_side_keys(void *arg)
{
	const SideKeys *keys = arg;
	const Rehearsal *r = keys->rehearsal;

	scd2_retype_feed_table(keys->link->live, keys->path,
						   retype_action(r, keys->using));
	scd2_retype_replaced_key(keys->link, r->retype->column, keys->path,
							 scd2_qualified_type(r->conversion.type,
												 r->conversion.typmod),
							 keys->using);
}

/* The actions for one column, or NULL if scd2_mirror_columns() must do. */
static char *
plan_conversion(const Scd2Link *link, Scd2Retype *retype, const char *path)
{
	AttrNumber from = get_attnum(link->archive, retype->column);
	AttrNumber to = get_attnum(link->live, retype->column);
	Rehearsal r = {.retype = retype};
	Relation archive;
	Oid type;
	int32 typmod;
	Scd2SavedRole saved;
	char *using;
	char *keep = "";

	if (from <= 0 || to <= 0 || get_attgenerated(link->archive, from))
		return NULL;

	archive = table_open(link->archive, NoLock);
	get_atttypetypmodcoll(link->live, to, &type, &typmod, &r.collation);
	r.conversion = scd2_parse_conversion(archive, link->live, retype, type,
										 typmod);
	initStringInfo(&r.failed);
	r.omitted = scd2_has_name(scd2_read_settings(link).omit, retype->column);
	check_repeatable(link, &r);

	scd2_enter_role(archive->rd_rel->relowner, &saved);
	if (path != NULL)
		scd2_set_for_now("search_path", path);
	scd2_prepare_conversion(&r.conversion);
	if (!r.conversion.always_exact)
		scd2_visit_rows(archive, rehearse_row, &r);
	using =
		deparse_expression(r.conversion.expr,
						   deparse_context_for(RelationGetRelationName(archive),
											   link->archive),
						   false, false);
	scd2_leave_role(&saved);
	table_close(archive, NoLock);

	if (r.omitted && retype->using != NULL)
		using = psprintf(
			"CASE WHEN pg_catalog.num_nonnulls(%s)::boolean THEN %s END",
			quote_identifier(retype->column), using);
	if (retype->is_key)
	{
		ErrorData *error = scd2_attempt(convert_side_keys,
										&(SideKeys){link, &r, path, using});

		if (error != NULL)
			refuse_key(
				link, retype->column,
				psprintf(
					"A key that is kept from a feed or a correction cannot be converted: %s.",
					error->message));
		retype->may_merge_keys = r.lossy || !keeps_equality(&r);
	}
	if (r.lossy)
		keep = keep_old_values(link, &r, &using);
	return psprintf("%s%s", retype_action(&r, using), keep);
}

/* In one command, since each expression may read the others' old values. */
void
scd2_retype_columns(const Scd2Link *link, const List *retypes)
{
	char *path = scd2_conversion_path(retypes);
	StringInfoData actions;
	ListCell *cell;

	initStringInfo(&actions);
	foreach(cell, retypes)
	{
		char *action = plan_conversion(link, lfirst(cell), path);

		if (action != NULL)
			appendStringInfo(&actions, "%s%s", actions.len ? ", " : "", action);
	}
	if (actions.len > 0)
	{
		scd2_drop_policies(link);
		scd2_alter_on_path(link->archive, path, actions.data);
	}
}

/* The table's own index finds only those merged keys that are both active. */
void
scd2_check_merged_keys(const Scd2Table *table, const List *retypes)
{
	const char *start = scd2_sys_sql(table, SCD2_START);
	const char *column = NULL;
	ListCell *cell;

	foreach(cell, retypes)
	{
		const Scd2Retype *retype = lfirst(cell);

		if (retype->may_merge_keys)
			column = retype->column;
	}
	if (column != NULL &&
		scd2_query(
			table->owner,
			"SELECT 1 FROM (SELECT %s > lead(%s) OVER (PARTITION BY %s ORDER BY %s)"
			" AS overlapping FROM (%s) v) w WHERE overlapping LIMIT 1",
			scd2_sys_sql(table, SCD2_END), start, scd2_key_sql(table, "v"),
			start, scd2_history_sql(table)) != NIL)
		refuse_key(&table->link, column,
				   "Two keys that existed at the same time would become one.");
}
