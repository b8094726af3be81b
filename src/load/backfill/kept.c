/*
 * kept.c
 *		Columns for which a change has no value, and which keep the one before.
 *
 * Of the changes of one instant, each column gets the value of the one with the
 * highest order that has a value for it.  That does not depend on the order of
 * their arrival.
 *
 * Memory: the caller is in a short-lived context.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "load/backfill/kept.h"
#include "load/backfill/splice_row.h"

static JsonbValue from_before = {.type = jbvNull};

/* The entry of a kept column; NULL if the row has a value of its own. */
static JsonbValue *
kept_entry(const Scd2Splice *splice, TupleTableSlot *row, AttrNumber attnum)
{
	const char *name = scd2_row_column_name(splice, attnum);

	if (!scd2_row_has_field(splice, row, SCD2_FIELD_KEPT))
		return NULL;
	return getKeyJsonValueFromContainer(
		&DatumGetJsonbP(scd2_row_field(splice, row, SCD2_FIELD_KEPT))->root,
		name, (int) strlen(name), NULL);
}

/* The columns that a row keeps; with only_earlier, from an earlier instant. */
static List *
kept_columns(const Scd2Splice *splice, TupleTableSlot *row, bool only_earlier)
{
	List *columns = NIL;
	ListCell *cell;

	if (!scd2_row_has_field(splice, row, SCD2_FIELD_KEPT))
		return NIL;
	foreach(cell, splice->updated)
	{
		JsonbValue *entry = kept_entry(splice, row, lfirst_int(cell));

		if (entry != NULL && (entry->type != jbvNumeric || !only_earlier))
			columns = lappend_int(columns, lfirst_int(cell));
	}
	return columns;
}

/* Add an entry to an object, which is begun if *object is NULL. */
static void
add_entry(const Scd2Splice *splice, JsonbParseState **object, AttrNumber attnum,
		  JsonbValue *entry)
{
	JsonbValue key = {.type = jbvString};

	key.val.string.val = pstrdup(scd2_row_column_name(splice, attnum));
	key.val.string.len = (int) strlen(key.val.string.val);
	if (*object == NULL)
		pushJsonbValue(object, WJB_BEGIN_OBJECT, NULL);
	pushJsonbValue(object, WJB_KEY, &key);
	pushJsonbValue(object, WJB_VALUE, entry);
}

/* Store the object, or NULL for none, in a draft. */
static void
set_entries(const Scd2Splice *splice, TupleTableSlot *draft,
			JsonbParseState *object)
{
	if (object == NULL)
		scd2_row_clear_field(splice, draft, SCD2_FIELD_KEPT);
	else
		scd2_row_set(draft, scd2_field(splice, SCD2_FIELD_KEPT),
					 JsonbPGetDatum(JsonbValueToJsonb(
						 pushJsonbValue(&object, WJB_END_OBJECT, NULL))));
}

void
scd2_set_kept(Scd2Splice *splice, TupleTableSlot *change, const List *columns)
{
	JsonbParseState *object = NULL;
	ListCell *cell;

	foreach(cell, columns)
		add_entry(splice, &object, lfirst_int(cell), &from_before);
	set_entries(splice, change, object);
	splice->has_kept |= columns != NIL;
}

void
scd2_take_kept(Scd2Splice *splice, TupleTableSlot *row, TupleTableSlot *from,
			   TupleTableSlot *keeper)
{
	scd2_take_columns(splice, row, from, kept_columns(splice, keeper, false));
}

/*
 * The entry that "row" would get for a column by taking it from "other".  That
 * is NULL if the two tie, since the value is then as good as its own.
 */
static JsonbValue *
offered_entry(const Scd2Splice *splice, TupleTableSlot *row,
			  TupleTableSlot *other, bool other_deletes, AttrNumber attnum)
{
	JsonbValue *entry = other_deletes ? NULL :
										kept_entry(splice, other, attnum);

	if (entry != NULL || scd2_compare_orders(splice, row, other) == 0)
		return entry;
	entry = palloc(sizeof(JsonbValue));
	entry->type = jbvNumeric;
	entry->val.numeric =
		DatumGetNumeric(scd2_row_field(splice, other, SCD2_FIELD_ORDER));
	return entry;
}

/* Does the first entry stand for a later change than the second? */
static bool
is_later(const JsonbValue *offered, const JsonbValue *held)
{
	if (offered == NULL)
		return true;
	if (offered->type != jbvNumeric)
		return false;
	return held->type != jbvNumeric ||
		   DatumGetBool(
			   DirectFunctionCall2(numeric_gt,
								   NumericGetDatum(offered->val.numeric),
								   NumericGetDatum(held->val.numeric)));
}

bool
scd2_fill_kept(Scd2Splice *splice, TupleTableSlot *row, TupleTableSlot *other,
			   bool other_deletes)
{
	TupleTableSlot *draft = scd2_borrow_row(splice, row);
	JsonbParseState *object = NULL;
	bool changed = false;
	ListCell *cell;

	foreach(cell, kept_columns(splice, row, false))
	{
		AttrNumber attnum = lfirst_int(cell);
		JsonbValue *entry = kept_entry(splice, row, attnum);
		JsonbValue *offered = offered_entry(splice, row, other, other_deletes,
											attnum);

		if (is_later(offered, entry))
		{
			if (other_deletes)
				scd2_set_default(splice, draft, attnum);
			else
				scd2_row_share(draft, other, attnum);
			entry = offered;
			changed = true;
		}
		if (entry != NULL)
			add_entry(splice, &object, attnum, entry);
	}
	if (changed)
	{
		set_entries(splice, draft, object);
		scd2_give_back(draft, row);
	}
	return changed;
}

bool
scd2_inherit(Scd2Splice *splice, TupleTableSlot *change, TupleTableSlot *before)
{
	List *columns = kept_columns(splice, change, true);
	TupleTableSlot *draft;
	ListCell *cell;

	if (columns == NIL)
		return false;
	draft = scd2_borrow_row(splice, change);
	foreach(cell, columns)
	{
		AttrNumber attnum = lfirst_int(cell);

		if (before == NULL)
			scd2_set_default(splice, draft, attnum);
		else if (scd2_row_has(before, attnum) ||
				 !splice->table->omitted[attnum - 1])
			scd2_row_share(draft, before, attnum);
	}
	scd2_give_back(draft, change);
	return true;
}

/*
 * Should a stored event's column follow the value before it?  Not if it had
 * ceased to, as after a correction; nor to a default that is not a constant.
 * An omitted column is NULL in every closed version, which tells nothing.
 */
static bool
still_follows(const Scd2Splice *splice, TupleTableSlot *event,
			  TupleTableSlot *before, TupleTableSlot *was_before,
			  AttrNumber attnum)
{
	int i = attnum - 1;

	if (splice->table->omitted[i] && before != NULL)
		return scd2_row_has(before, attnum);
	if (was_before == NULL)
		return before != NULL;
	if (before == NULL && splice->defaults[i] != NULL && !splice->constant[i])
		return false;
	return splice->table->omitted[i] ||
		   scd2_same_column(splice, event, was_before, attnum);
}

bool
scd2_inherit_again(Scd2Splice *splice, TupleTableSlot *event,
				   TupleTableSlot *before, TupleTableSlot *was_before)
{
	List *columns = kept_columns(splice, event, true);
	TupleTableSlot *draft = scd2_borrow_row(splice, event);
	ListCell *cell;

	foreach(cell, columns)
	{
		if (!still_follows(splice, event, before, was_before, lfirst_int(cell)))
			continue;
		if (before == NULL)
			scd2_set_default(splice, draft, lfirst_int(cell));
		else
			scd2_row_share(draft, before, lfirst_int(cell));
	}
	if (scd2_same_columns(splice, draft, event, columns))
		return false;
	scd2_give_back(draft, event);
	return true;
}
