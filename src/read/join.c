/*
 * join.c
 *		scd2_join: the stretches in which a version and the one it refers to
 *		held.
 *
 * A merge join.  Both tables' versions come sorted by the right table's key and
 * then by start.  The right versions of one key, the "group", wait in a
 * tuplestore, and each left version reads those that it overlaps.
 *
 * A group's windows do not overlap, and left versions come in order of start.
 * So a right version that ended before one left version began is of no use to
 * any that follows, and is never read again.  Apart from sorting, the work is
 * in proportion to the versions read and the rows returned.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "read/change.h"
#include "read/instant.h"
#include "read/join_key.h"
#include "util/arguments.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_join);

enum
{
	ARG_LEFT,
	ARG_RIGHT,
	ARG_COLUMNS,
	ARG_SINCE,
	ARG_UNTIL,
	ARG_KEEP_UNMATCHED,
};

/* The columns of a version in the group. */
enum
{
	GROUP_START,
	GROUP_END,
	GROUP_ROW,
	GROUP_COLUMNS,
};

/* The group's read pointers. */
enum
{
	FIRST_USEFUL, /* before the first version that may still be needed */
	READING,
};

/*
 * One of the two tables.  In its query's rows the join key follows the columns.
 */
typedef struct Side
{
	Scd2RowType *type;
	Scd2VersionScan *scan;
	char *sql;
} Side;

typedef struct Merge
{
	Side left;
	Side right;
	Scd2JoinKey *key;
	Scd2Period period;
	bool keep_unmatched;
	ReturnSetInfo *result;

	Scd2SqlCursor *cursor;		/* of the right side */
	TupleTableSlot *next_right; /* its first row after the group, or NULL */

	Tuplestorestate *group;
	TupleTableSlot *member; /* a row of the group */
	Datum *group_key;		/* NULL before the first group */
	MemoryContext key_context;
} Merge;

static const Datum *
key_of(const Side *side, const TupleTableSlot *row)
{
	return &row->tts_values[side->scan->ncolumns];
}

/* Does a left row refer to anything?  As in a foreign key, one NULL says no. */
static bool
has_whole_key(const Merge *self, const TupleTableSlot *row)
{
	for (int i = 0; i < self->key->ncolumns; i++)
	{
		if (row->tts_isnull[self->left.scan->ncolumns + i])
			return false;
	}
	return true;
}

static void
remember_group_key(Merge *self, const Datum *key)
{
	MemoryContext old = MemoryContextSwitchTo(self->key_context);

	MemoryContextReset(self->key_context);
	self->group_key = palloc(self->key->ncolumns * sizeof(Datum));
	for (int i = 0; i < self->key->ncolumns; i++)
	{
		int16 length;
		bool by_value;

		get_typlenbyval(self->key->types[i], &length, &by_value);
		self->group_key[i] = datumCopy(key[i], by_value, length);
	}
	MemoryContextSwitchTo(old);
}

static void
add_to_group(Merge *self, TupleTableSlot *row)
{
	Scd2Version *version = scd2_keep_version(self->right.scan, row);
	Datum values[GROUP_COLUMNS] = {TimestampTzGetDatum(version->start),
								   TimestampTzGetDatum(version->end),
								   scd2_version_value(self->right.type,
													  version)};
	bool nulls[GROUP_COLUMNS] = {0};

	tuplestore_putvalues(self->group, self->member->tts_tupleDescriptor, values,
						 nulls);
}

/* Make the group the right versions with this key, which may be none. */
static void
move_to_group(Merge *self, const Datum *key)
{
	if (self->group_key != NULL &&
		scd2_compare_join_keys(self->key, self->group_key, key) == 0)
		return;

	remember_group_key(self, key);
	tuplestore_clear(self->group);
	while (self->next_right != NULL)
	{
		int order =
			scd2_compare_join_keys(self->key,
								   key_of(&self->right, self->next_right), key);

		if (order > 0)
			break;
		if (order == 0)
			add_to_group(self, self->next_right);
		self->next_right = scd2_sql_next(self->cursor);
	}
}

/* Return a row, unless the stretch is empty.  A right row of 0 means none. */
static void
return_stretch(Merge *self, TimestampTz from, TimestampTz to, Scd2Version *left,
			   Datum right)
{
	Datum values[4] = {TimestampTzGetDatum(from), TimestampTzGetDatum(to),
					   (Datum) 0, right};
	bool nulls[4] = {false, false, false, right == (Datum) 0};

	if (from >= to || (right == (Datum) 0 && !self->keep_unmatched))
		return;
	values[2] = scd2_version_value(self->left.type, left);
	scd2_put_row(self->result, values, nulls);
}

/*
 * Return a stretch in which the key that "left" refers to had no version.  If
 * the right table's history begins later, it may have had one: so warn.
 */
static void
return_gap(Merge *self, TimestampTz from, TimestampTz to, Scd2Version *left)
{
	if (from < to && self->keep_unmatched)
		scd2_warn_if_unknown(self->right.type->table, from);
	return_stretch(self, from, to, left, (Datum) 0);
}

/* Return the stretches of a left version between two times, using the group. */
static void
join_with_group(Merge *self, TimestampTz from, TimestampTz to,
				Scd2Version *left)
{
	TupleTableSlot *member = self->member;

	tuplestore_copy_read_pointer(self->group, FIRST_USEFUL, READING);
	while (from < to &&
		   tuplestore_gettupleslot(self->group, true, false, member))
	{
		TimestampTz start;
		TimestampTz end;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(member);
		start = Min(DatumGetTimestampTz(member->tts_values[GROUP_START]), to);
		end = Min(DatumGetTimestampTz(member->tts_values[GROUP_END]), to);
		if (end <= left->start)
		{
			tuplestore_copy_read_pointer(self->group, READING, FIRST_USEFUL);
			continue;
		}
		return_gap(self, from, start, left);
		return_stretch(self, Max(from, start), end, left,
					   member->tts_values[GROUP_ROW]);
		from = end;
	}
	return_gap(self, from, to, left);

	/* Its tuple may be in memory that is freed before the next left row. */
	ExecClearTuple(member);
}

static void
join_left_row(TupleTableSlot *row, void *arg)
{
	Merge *self = arg;
	Scd2Version *left = scd2_keep_version(self->left.scan, row);
	TimestampTz from = Max(left->start, self->period.since);
	TimestampTz to = Min(left->end, self->period.until);

	if (has_whole_key(self, row))
	{
		move_to_group(self, key_of(&self->left, row));
		join_with_group(self, from, to, left);
	}
	else
		return_stretch(self, from, to, left, (Datum) 0);
}

/*
 * Return the named columns, which must have a past.  In soft_delete mode none
 * has, so there the last values serve, with the warning of every reader.
 */
static Bitmapset *
referring_columns(const Scd2Table *table, const List *names)
{
	return table->settings.soft_delete ? scd2_column_set(table, names) :
										 scd2_tracked_named(table, names);
}

/* Check the role's rights to one side, and make its query. */
static Side
prepare_side(Scd2RowType *type, const Bitmapset *more, const List *key,
			 NullableDatum since)
{
	Scd2Table *table = type->table;
	Bitmapset *columns = scd2_with_window(table,
										  bms_union(type->columns, more));
	Side side = {type, scd2_begin_versions(table, columns, NULL, NULL),
				 scd2_version_query(table, columns, key,
									scd2_overlaps_sql(table), key)};

	scd2_require_columns(table, columns);
	scd2_warn_of_since(table, since);
	return side;
}

static void
begin_group(Merge *self)
{
	TupleDesc desc = CreateTemplateTupleDesc(GROUP_COLUMNS);

	TupleDescInitEntry(desc, GROUP_START + 1, NULL, TIMESTAMPTZOID, -1, 0);
	TupleDescInitEntry(desc, GROUP_END + 1, NULL, TIMESTAMPTZOID, -1, 0);
	TupleDescInitEntry(desc, GROUP_ROW + 1, NULL, RECORDOID, -1, 0);
	self->member = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	self->group = tuplestore_begin_heap(false, false, work_mem);
	tuplestore_select_read_pointer(self->group,
								   tuplestore_alloc_read_pointer(self->group,
																 0));
	self->key_context = AllocSetContextCreate(CurrentMemoryContext,
											  "scd2 join key",
											  ALLOCSET_SMALL_SIZES);
}

static void
run_merge(Merge *self)
{
	Scd2SqlOptions options = scd2_two_times(self->period.since,
											self->period.until);

	begin_group(self);
	self->cursor = scd2_sql_open(&options, self->right.sql);
	self->next_right = scd2_sql_next(self->cursor);
	scd2_execute_each(&options, self->left.sql, join_left_row, self);
	scd2_sql_close(self->cursor);
	tuplestore_end(self->group);
}

/* scd2_join(NULL::a, NULL::b, columns, since, until, keep_unmatched) -> ... */
Datum
scd2_join(PG_FUNCTION_ARGS)
{
	Scd2RowType *left = scd2_typed_table_arg(fcinfo, ARG_LEFT);
	Scd2RowType *right = scd2_typed_table_arg(fcinfo, ARG_RIGHT);
	List *names = PG_ARGISNULL(ARG_COLUMNS) ?
					  scd2_foreign_key_columns(left->table, right->table) :
					  scd2_column_list_arg(fcinfo, ARG_COLUMNS,
										   left->table->relid, "columns");
	Bitmapset *referring = referring_columns(left->table, names);
	NullableDatum since = fcinfo->args[ARG_SINCE];
	Merge self = {.key = scd2_join_key(left->table, names, right->table),
				  .period = scd2_period(since, fcinfo->args[ARG_UNTIL]),
				  .result = scd2_begin_result(fcinfo)};

	scd2_require_arg(fcinfo, ARG_KEEP_UNMATCHED, "keep_unmatched");
	self.keep_unmatched = PG_GETARG_BOOL(ARG_KEEP_UNMATCHED);
	self.left = prepare_side(left, referring, self.key->left, since);
	self.right = prepare_side(right, NULL, self.key->right, since);
	if (self.period.since < self.period.until)
		run_merge(&self);
	return (Datum) 0;
}
