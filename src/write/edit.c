/*
 * edit.c
 *		Edits: letting scd2's own SQL change history.
 *
 * An edit cannot be begun from SQL.  It covers one table, and only statements
 * run at the trigger depth at which it was begun.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/state.h"
#include "write/write.h"
#include "write/write_back.h"
#include "write/writer.h"

static int
trigger_depth(void)
{
	return DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH));
}

void
scd2_begin_edit(const Scd2Table *table, bool live)
{
	Scd2State *state = scd2_state_to_change();
	Scd2Edit *edit = MemoryContextAlloc(TopTransactionContext,
										sizeof(Scd2Edit));

	edit->link = table->link;
	edit->includes_live = live;
	edit->trigger_depth = trigger_depth();
	edit->write_back = live && scd2_is_destination(table) ?
						   scd2_begin_write_back(table) :
						   NULL;
	edit->outer = state->edit;
	state->edit = edit;
}

void
scd2_end_edit(void)
{
	Scd2State *state;

	if (scd2_state()->edit->write_back != NULL)
		scd2_write_back(scd2_state()->edit->write_back);
	state = scd2_state_to_change();
	state->edit = state->edit->outer;
}

/* In a trigger, return the edit that covers the firing statement, or NULL. */
static const Scd2Edit *
edit_in_force(void)
{
	const Scd2Edit *edit = scd2_state()->edit;

	return edit != NULL && trigger_depth() == edit->trigger_depth + 1 ? edit :
																		NULL;
}

/* In a trigger: may the firing statement set this table's system columns? */
bool
scd2_editing_live(const Scd2Table *table)
{
	const Scd2Edit *edit = edit_in_force();

	return edit != NULL && edit->includes_live &&
		   edit->link.live == table->link.live;
}

void
scd2_guard_destination(const Scd2Table *table, TupleTableSlot *old,
					   TupleTableSlot *row)
{
	Oid source;

	if (!scd2_is_destination(table))
		return;
	if (scd2_editing_live(table))
	{
		if (old != NULL)
			scd2_note_edited_row(edit_in_force()->write_back, old, false);
		if (row != NULL)
			scd2_note_edited_row(edit_in_force()->write_back, row, true);
		return;
	}

	source = scd2_source_of(table->link.live);
	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("cannot write to destination %s",
			   scd2_qualified_name(table->link.live)),
		errdetail("Its active rows are a copy of its source's."),
		OidIsValid(source) ?
			errhint("Write to %s instead.", scd2_qualified_name(source)) :
			errhint(
				"It has no source now.  scd2_enable() with \"destination\" gives it one."));
}

/* In a trigger: the archive's link if the statement may write it, else NULL. */
const Scd2Link *
scd2_editing_archive(Oid archive)
{
	const Scd2Edit *edit = edit_in_force();

	return edit != NULL && edit->link.archive == archive ? &edit->link : NULL;
}

/*
 * Set the synced time of an edited row of either heap.  A boundary that the
 * edit changed counts as supplied, and any other keeps its origin.  "old" is
 * NULL for an insert.
 */
void
scd2_stamp_edit(Scd2Journal *journal, TupleTableSlot *old, TupleTableSlot *row,
				AttrNumber boundary, AttrNumber synced)
{
	Scd2Boundary edited = {DatumGetTimestampTz(row->tts_values[boundary - 1]),
						   SCD2_AT_SUPPLIED};

	if (old != NULL)
	{
		Scd2Boundary before = scd2_boundary_of(journal, old, boundary, synced);

		if (before.time == edited.time)
			edited = before;
	}
	scd2_assign(row, synced,
				TimestampTzGetDatum(scd2_synced_time(journal, edited)));
}

void
scd2_move_start(const Scd2Table *table, Oid heap, ItemPointer tid,
				TupleTableSlot *from)
{
	Relation live = table_open(heap, RowExclusiveLock);
	Scd2Writer *writer = scd2_writer(live);
	const AttrNumber *sys = writer->table->sys;
	TupleTableSlot *stored = table_slot_create(live, NULL);
	TupleTableSlot *row;
	Scd2SavedRole saved;
	bool other_owner;

	if (!table_tuple_fetch_row_version(live, tid, SnapshotSelf, stored))
		elog(ERROR, "an active row of table \"%s\" has gone", table->name);

	row = scd2_copy_row(writer->table->desc, stored);
	foreach_sys_column(column, SCD2_SYS_OF_START)
		if (sys[column] != 0)
			row->tts_values[sys[column] - 1] =
				slot_getattr(from, table->sys[column],
							 &row->tts_isnull[sys[column] - 1]);
	scd2_stamp_edit(writer->journal, stored, row, sys[SCD2_START],
					sys[SCD2_SYNCED]);

	/* A partition's owner, who wrote its indexes, may be somebody else. */
	other_owner = live->rd_rel->relowner != GetUserId();
	if (other_owner)
		scd2_enter_role(live->rd_rel->relowner, &saved);
	scd2_replace_active(writer, live, scd2_describe_indexes(live), stored, row);
	if (other_owner)
		scd2_leave_role(&saved);

	ExecDropSingleTupleTableSlot(stored);
	table_close(live, NoLock);
}
