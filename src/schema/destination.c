/*
 * destination.c
 *		Making a destination's table and its source's triggers.
 *
 * Only dropping a trigger takes a lock that stops the source's readers.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/progress.h"
#include "commands/trigger.h"
#include "compat.h"
#include "schema/archive.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/generated.h"
#include "schema/grants.h"
#include "schema/lock.h"
#include "schema/relocate.h"
#include "table/recognize.h"
#include "table/side_table.h"
#include "util/borrow.h"
#include "util/sql.h"
#include "utils/backend_progress.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/differences.h"
#include "write/heap.h"
#include "write/visit.h"

/* Triggers fire in order of name, and users' should find history up to date. */
#define ROW_TRIGGER "_scd2_forward"
#define TRUNCATE_TRIGGER "~scd2_forward_truncate"

/* Leaves room for an update to stay on its page, and so out of the indexes. */
#define FILLFACTOR "90"

#define ROWS_PER_NOTICE 1000000

typedef struct Copy
{
	Oid source;
	Relation destination;
	AttrNumber *from; /* by attnum - 1: the column of the heap being read */
	BulkInsertState state;
	int64 rows;
} Copy;

static void
refuse_schema(const char *name, const char *right, Oid role)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for schema %s", name),
			errdetail("The history goes in that schema."),
			errhint("Ask its owner to run GRANT %s ON SCHEMA %s TO %s.", right,
					quote_identifier(name),
					quote_identifier(GetUserNameFromId(role, false))));
}

Oid
scd2_prepare_schema(const char *name, Oid owner)
{
	Oid schema = get_namespace_oid(name, true);

	if (!OidIsValid(schema))
	{
		scd2_utility("CREATE SCHEMA %s", quote_identifier(name));
		schema = get_namespace_oid(name, false);
	}
	if (!scd2_has_schema_right(schema, GetUserId(), ACL_CREATE))
		refuse_schema(name, "USAGE, CREATE", GetUserId());

	if (scd2_has_schema_right(schema, owner, ACL_USAGE))
		return schema;
	if (!scd2_has_schema_right(schema, GetUserId(),
							   ACL_GRANT_OPTION_FOR(ACL_USAGE)))
		refuse_schema(name, "USAGE", owner);
	scd2_utility("GRANT USAGE ON SCHEMA %s TO %s", quote_identifier(name),
				 quote_identifier(GetUserNameFromId(owner, false)));
	return schema;
}

char *
scd2_carried_type_sql(Form_pg_attribute attr)
{
	return psprintf("%s%s", scd2_base_type_sql(attr->atttypid, attr->atttypmod),
					scd2_collate_clause(attr->attcollation));
}

/* The source's owner gets the table, even if it could not have made it. */
static Oid
create_table(Oid source, Oid schema)
{
	Oid owner = scd2_relation_owner(source);
	TupleDesc desc = scd2_columns_of(source);
	char *name = quote_qualified_identifier(get_namespace_name(schema),
											get_rel_name(source));
	List *columns = NIL;
	char *create;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (!attr->attisdropped &&
			attr->attgenerated != ATTRIBUTE_GENERATED_VIRTUAL)
			columns = lappend(columns,
							  psprintf("%s %s",
									   quote_identifier(NameStr(attr->attname)),
									   scd2_carried_type_sql(attr)));
	}
	create = psprintf(
		"CREATE TABLE %s (%s) USING heap WITH (fillfactor = " FILLFACTOR ")",
		name, scd2_concat(columns, ", "));

	if (scd2_has_schema_right(schema, owner, ACL_CREATE))
		scd2_ddl_on(source, "%s", create);
	else
		scd2_run_borrowed(create, owner);
	scd2_run_borrowed(psprintf("ALTER TABLE %s OWNER TO %s", name,
							   quote_identifier(
								   GetUserNameFromId(owner, false))),
					  owner);
	return get_relname_relid(get_rel_name(source), schema);
}

static void
copy_row(TupleTableSlot *stored, void *arg)
{
	Copy *copy = arg;
	TupleTableSlot *row = scd2_new_row(RelationGetDescr(copy->destination));

	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		if (copy->from[i] > 0)
			row->tts_values[i] = slot_getattr(stored, copy->from[i],
											  &row->tts_isnull[i]);
	}
	table_tuple_insert(copy->destination, row, GetCurrentCommandId(true),
					   TABLE_INSERT_SKIP_FSM, copy->state);
	ExecDropSingleTupleTableSlot(row);

	pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, ++copy->rows);
	if (copy->rows % ROWS_PER_NOTICE == 0)
		ereport(NOTICE,
				errmsg("copied %lld rows of table \"%s\" so far",
					   (long long) copy->rows, get_rel_name(copy->source)));
}

static void
copy_heap(Copy *copy, Oid heap, const List *omit)
{
	Relation rel = table_open(heap, AccessShareLock);
	TupleDesc desc = RelationGetDescr(copy->destination);

	for (int i = 0; i < desc->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(desc, i)->attname);

		copy->from[i] = scd2_has_name(omit, name) ? InvalidAttrNumber :
													get_attnum(heap, name);
	}
	scd2_visit_rows(rel, copy_row, copy);
	table_close(rel, NoLock);
}

/*
 * Beneath the executor, so that no policy hides a row and an old snapshot
 * misses none.  It shows in pg_stat_progress_copy.
 */
static void
copy_rows(Oid source, Oid destination, const List *omit)
{
	Copy copy = {.source = source,
				 .destination = table_open(destination, AccessExclusiveLock),
				 .state = GetBulkInsertState()};
	ListCell *cell;

	copy.from = palloc(RelationGetNumberOfAttributes(copy.destination) *
					   sizeof(AttrNumber));
	pgstat_progress_start_command(PROGRESS_COMMAND_COPY, source);
	pgstat_progress_update_param(PROGRESS_COPY_COMMAND,
								 PROGRESS_COPY_COMMAND_TO);
	foreach(cell, scd2_live_heaps(source, AccessShareLock))
		copy_heap(&copy, lfirst_oid(cell), omit);
	pgstat_progress_end_command();

	FreeBulkInsertState(copy.state);
	table_finish_bulk_insert(copy.destination, TABLE_INSERT_SKIP_FSM);
	table_close(copy.destination, NoLock);
}

Oid
scd2_copy_source(Oid source, Oid schema, const Scd2Settings *settings,
				 const List *key)
{
	Oid destination = create_table(source, schema);

	copy_rows(source, destination, settings->omit);
	scd2_create_beside(destination, "ALTER TABLE %s ADD PRIMARY KEY (%s)",
					   scd2_qualified_name(destination),
					   scd2_quoted_names(key));
	return destination;
}

/*
 * The name and firing mode of one of a source's triggers; NULL if it has none.
 */
static char *
trigger_name(Oid relid, bool truncate, char *mode)
{
	Relation rel = table_open(relid, AccessShareLock);
	Trigger *trigger = scd2_find_forward_trigger(rel, truncate);
	char *name = trigger != NULL ? pstrdup(trigger->tgname) : NULL;

	if (trigger != NULL && mode != NULL)
		*mode = trigger->tgenabled;
	table_close(rel, NoLock);
	return name;
}

void
scd2_enable_source_trigger(Oid relid, bool truncate, bool always)
{
	char mode;
	char *name = trigger_name(relid, truncate, &mode);

	if (name != NULL &&
		mode != (always ? TRIGGER_FIRES_ALWAYS : TRIGGER_FIRES_ON_ORIGIN))
		scd2_alter(relid, "ENABLE %sTRIGGER %s", always ? "ALWAYS " : "",
				   quote_identifier(name));
}

/* Row triggers are cloned to partitions, but statement triggers are not. */
void
scd2_admit_source_heap(Oid heap, bool always)
{
	if (trigger_name(heap, true, NULL) == NULL)
		scd2_create_beside(heap,
						   "CREATE TRIGGER \"" TRUNCATE_TRIGGER "\""
						   " BEFORE TRUNCATE ON %s EXECUTE FUNCTION %s()",
						   scd2_qualified_name(heap),
						   scd2_extension_object(SCD2_FORWARD_FUNCTION));
	scd2_enable_source_trigger(heap, false, always);
	scd2_enable_source_trigger(heap, true, always);
}

static void
store_generated(Oid destination, List *generated)
{
	Scd2Link link = scd2_table_lookup(destination)->link;
	Scd2Settings settings = scd2_read_settings(&link);

	if (scd2_same_names(generated, settings.generated))
		return;
	settings.generated = generated;
	scd2_write_settings(&link, &settings);
}

void
scd2_note_generated(Oid source, Oid destination)
{
	const Scd2Table *table = scd2_table_lookup(destination);
	TupleDesc desc = scd2_columns_of(source);
	List *generated = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (attr->attgenerated && scd2_is_carried(&table->settings, attr))
			generated = lappend(generated, NameStr(attr->attname));
	}
	store_generated(destination, generated);
}

void
scd2_record_migration(Oid source, Oid destination)
{
	(void) scd2_live_heaps(source, ShareRowExclusiveLock);
	store_generated(destination, NIL);
	(void) scd2_record_differences(source);
	scd2_note_generated(source, destination);
}

void
scd2_attach_source(Oid source, Oid destination)
{
	bool always =
		scd2_forwards_always(&scd2_table_lookup(destination)->settings);
	const Scd2Table *table;
	ListCell *cell;

	if (!scd2_is_source(source))
		scd2_create_beside(source,
						   "CREATE TRIGGER " ROW_TRIGGER
						   " AFTER INSERT OR UPDATE OR DELETE"
						   " ON %s FOR EACH ROW EXECUTE FUNCTION %s('', '')",
						   scd2_qualified_name(source),
						   scd2_extension_object(SCD2_FORWARD_FUNCTION));
	scd2_enable_source_trigger(source, false, always);
	foreach(cell, scd2_live_heaps(source, ShareRowExclusiveLock))
		scd2_admit_source_heap(lfirst_oid(cell), always);
	if (scd2_destination_of(source) != destination)
		scd2_write_names(source, destination);
	scd2_note_generated(source, destination);

	table = scd2_table_lookup(destination);
	if (table->damage == NULL)
		scd2_follow_key_collation(table);
}

static void
drop_trigger(Oid relid, bool truncate)
{
	char *name = trigger_name(relid, truncate, NULL);

	if (name != NULL)
		scd2_ddl_on(relid, "DROP TRIGGER %s ON %s", quote_identifier(name),
					scd2_qualified_name(relid));
}

void
scd2_drop_source_triggers(Oid relid)
{
	ListCell *cell;

	drop_trigger(relid, false);
	foreach(cell, scd2_live_heaps(relid, AccessExclusiveLock))
		drop_trigger(lfirst_oid(cell), true);
}

void
scd2_forget_source(Oid destination)
{
	Scd2Link link = scd2_table_lookup(destination)->link;
	Scd2Settings settings = scd2_read_settings(&link);

	settings.source_schema = settings.source_name = NULL;
	settings.stopped = false;
	scd2_write_settings(&link, &settings);
}

void
scd2_set_stopped(Oid destination, bool stopped)
{
	Scd2Link link = scd2_table_lookup(destination)->link;
	Scd2Settings settings = scd2_read_settings(&link);

	settings.stopped = stopped;
	scd2_write_settings(&link, &settings);
}

/*
 * With two owners, the source's could have its expressions and its types run as
 * the destination's.  The new owner needs the schema, to follow migrations.
 */
void
scd2_follow_source_owner(Oid source, Oid destination)
{
	Oid owner = scd2_relation_owner(source);
	Oid schema = get_rel_namespace(destination);
	const char *role = quote_identifier(GetUserNameFromId(owner, false));
	Scd2Link link = scd2_table_lookup(destination)->link;
	List *objects;
	ListCell *cell;

	if (!scd2_has_schema_right(schema, owner, ACL_USAGE))
		scd2_run_borrowed(psprintf("GRANT USAGE ON SCHEMA %s TO %s",
								   quote_identifier(get_namespace_name(schema)),
								   role),
						  owner);
	if (scd2_relation_owner(destination) == owner)
		return;

	scd2_lock_history(destination, SCD2_LOCK_HEAPS);
	objects = scd2_generated_objects(destination);
	foreach(cell, lappend_oid(scd2_side_tables(destination), destination))
		scd2_run_borrowed(psprintf("ALTER TABLE %s OWNER TO %s",
								   scd2_qualified_name(lfirst_oid(cell)), role),
						  owner);
	scd2_relocate(&link, objects, NULL);
	scd2_mirror_grants(&link);
}
