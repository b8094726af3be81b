/*
 * active_values.c
 *		Saving the values that a schema change would take from active rows.
 *
 * An active row is also its own past, back to its start, and only the archive
 * has retired columns.  So before a column is dropped or loses detail, each row
 * that would lose a value has its version closed, and goes on as a new one.
 * Columns whose changes make no version are not worth that, and cost nothing.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/optimizer.h"
#include "parser/parse_type.h"
#include "schema/active_values.h"
#include "schema/conversion.h"
#include "schema/load_log.h"
#include "table/recognize.h"
#include "util/sql.h"
#include "utils/lsyscache.h"
#include "write/unrecorded.h"
#include "write/write.h"

/* What the command does to the rows of one heap. */
typedef struct Threats
{
	List *discarded;   /* attribute numbers */
	List *conversions; /* of Scd2Conversion */
} Threats;

static bool
is_compared(const Scd2Table *table, const char *column)
{
	for (int i = 0; i < table->ncompared; i++)
	{
		if (strcmp(scd2_column_name(table, table->compared[i]), column) == 0)
			return true;
	}
	return false;
}

/* Would the command take a value from this row? */
static bool
loses_value(TupleTableSlot *row, void *arg)
{
	const Threats *threats = arg;
	ListCell *cell;

	foreach(cell, threats->discarded)
	{
		if (!slot_attisnull(row, lfirst_int(cell)))
			return true;
	}
	foreach(cell, threats->conversions)
	{
		if (!scd2_converts_exactly(lfirst(cell), row))
			return true;
	}
	return false;
}

/* Add a retype.  One that cannot be tried in advance discards every value. */
static void
add_retype(Threats *threats, const Scd2Table *table, Relation heap,
		   const Scd2Retype *retype)
{
	Scd2Conversion *c = palloc(sizeof(Scd2Conversion));
	Oid type;
	int32 typmod;

	typenameTypeIdAndMod(NULL, retype->type, &type, &typmod);
	*c = scd2_parse_conversion(heap, table->link.live, retype, type, typmod);
	if (c->from.attgenerated || contain_volatile_functions(c->expr))
		threats->discarded = lappend_int(threats->discarded, c->from.attnum);
	else
		threats->conversions = lappend(threats->conversions, c);
}

/* Work out, as the current role, what the command does to one heap. */
static Threats
find_threats(const Scd2Table *table, Oid relid, const List *discarded,
			 const List *retypes)
{
	Relation heap = table_open(relid, NoLock);
	Threats threats = {NIL, NIL};
	ListCell *cell;

	foreach(cell, discarded)
	{
		if (is_compared(table, lfirst(cell)))
			threats.discarded = lappend_int(threats.discarded,
											get_attnum(relid, lfirst(cell)));
	}
	foreach(cell, retypes)
	{
		if (is_compared(table, ((Scd2Retype *) lfirst(cell))->column))
			add_retype(&threats, table, heap, lfirst(cell));
	}
	table_close(heap, NoLock);
	return threats;
}

/* Prepare the conversions, and forget those that lose nothing. */
static void
prepare_threats(Threats *threats)
{
	ListCell *cell;

	foreach(cell, threats->conversions)
	{
		Scd2Conversion *c = lfirst(cell);

		scd2_prepare_conversion(c);
		if (c->always_exact)
			threats->conversions = foreach_delete_current(threats->conversions,
														  cell);
	}
}

/*
 * Do changes come to this table with dates of their own?  A version that began
 * now would then refuse, or worse outlive, the ones that are still on the way.
 */
static bool
is_dated_elsewhere(const Scd2Table *table)
{
	return table->updated_at != InvalidAttrNumber ||
		   scd2_is_fed_by_loads(table->link.live);
}

void
scd2_save_active_values(const Scd2Link *link, const List *discarded,
						const List *retypes)
{
	const Scd2Table *table = scd2_table_lookup(link->live);
	char *path = scd2_conversion_path(retypes);
	int64 closed = 0;
	bool early;
	ListCell *cell;

	if ((discarded == NIL && retypes == NIL) || table->damage != NULL ||
		scd2_is_subscribed_copy(link))
		return;

	early = is_dated_elsewhere(table);
	foreach(cell, scd2_live_heaps(link->live, NoLock))
	{
		Threats threats = find_threats(table, lfirst_oid(cell), discarded,
									   retypes);
		Scd2SavedRole saved;

		scd2_enter_role(table->owner, &saved);
		if (path != NULL)
			scd2_set_for_now("search_path", path);
		prepare_threats(&threats);
		if (threats.discarded != NIL || threats.conversions != NIL)
			closed += scd2_split_versions(lfirst_oid(cell), loses_value,
										  &threats, early);
		scd2_leave_role(&saved);
	}

	if (closed > 0)
		ereport(
			NOTICE,
			errmsg_plural("%lld row of table \"%s\" starts a new version",
						  "%lld rows of table \"%s\" start a new version",
						  closed, (long long) closed, table->name),
			errdetail(
				"The versions before keep the values that this command removes, in a retired column of \"%s\".",
				get_rel_name(link->archive)));
}
