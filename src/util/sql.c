/*
 * sql.c
 *		Running generated SQL.
 *
 * This is the only caller of SPI.  Every statement passes through
 * scd2_run_as_own(), which is how planner hooks can tell it from a user's.
 */
#include "postgres.h"

#include "access/tupconvert.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "tcop/pquery.h"
#include "util/sql.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* How many rows a cursor fetches at a time. */
#define BATCH_ROWS 100

/* A DestReceiver that hands each row to a callback. */
typedef struct Receiver
{
	DestReceiver dest;
	Scd2RowCallback callback; /* or NULL */
	void *arg;
	MemoryContext row_context;
} Receiver;

typedef struct Statement
{
	const Scd2SqlOptions *options;
	const char *sql;
	Receiver receiver;
	uint64 row_count;
	Portal portal; /* of a cursor */
} Statement;

/* Rows that scd2_execute_rows() has collected, and where it keeps them. */
typedef struct Collection
{
	List *rows;
	MemoryContext context;
} Collection;

struct Scd2SqlCursor
{
	Portal portal;
	Receiver receiver;
	TupleTableSlot *row;
	MemoryContext batch_context;
	MinimalTuple batch[BATCH_ROWS];
	int count; /* of rows in the batch */
	int next;
};

static bool in_own_sql = false;

bool
scd2_in_own_sql(void)
{
	return in_own_sql;
}

void
scd2_set_in_own_sql(bool own)
{
	in_own_sql = own;
}

void
scd2_run_as_own(void (*function)(void *), void *arg)
{
	bool outer = in_own_sql;

	in_own_sql = true;
	PG_TRY();
	{
		function(arg);
	}
	PG_FINALLY();
	{
		in_own_sql = outer;
	}
	PG_END_TRY();
}

char *
scd2_add_param(Scd2SqlOptions *options, Oid type, Datum value, bool isnull)
{
	ParamExternData *param = palloc(sizeof(ParamExternData));

	*param = (ParamExternData){.value = value,
							   .isnull = isnull,
							   .pflags = PARAM_FLAG_CONST,
							   .ptype = type};
	options->params = lappend(options->params, param);
	return psprintf("$%d", list_length(options->params));
}

static ParamListInfo
param_list(const Scd2SqlOptions *options)
{
	ParamListInfo params = makeParamList(list_length(options->params));

	for (int i = 0; i < params->numParams; i++)
		params->params[i] = *(ParamExternData *) list_nth(options->params, i);
	return params;
}

void
scd2_add_table(Scd2SqlOptions *options, const char *name, Tuplestorestate *rows,
			   TupleDesc desc)
{
	EphemeralNamedRelation table = palloc0(sizeof(EphemeralNamedRelationData));

	table->md.name = pstrdup(name);
	table->md.tupdesc = desc;
	table->md.enrtype = ENR_NAMED_TUPLESTORE;
	table->reldata = rows;
	options->tables = lappend(options->tables, table);
}

static void
register_tables(const Scd2SqlOptions *options)
{
	ListCell *cell;

	foreach(cell, options->tables)
	{
		EphemeralNamedRelation table = lfirst(cell);

		table->md.enrtuples =
			options->table_rows > 0 ?
				options->table_rows :
				(double) tuplestore_tuple_count(table->reldata);
		if (SPI_register_relation(table) != SPI_OK_REL_REGISTER)
			elog(ERROR, "could not register relation \"%s\"", table->md.name);
	}
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *dest)
{
	Receiver *receiver = (Receiver *) dest;
	MemoryContext old;

	if (receiver->callback == NULL)
		return true;
	slot_getallattrs(row);
	old = MemoryContextSwitchTo(receiver->row_context);
	receiver->callback(row, receiver->arg);
	MemoryContextSwitchTo(old);
	MemoryContextReset(receiver->row_context);
	return true;
}

static Receiver
make_receiver(Scd2RowCallback callback, void *arg)
{
	Receiver receiver = {*None_Receiver, callback, arg};

	receiver.dest.receiveSlot = receive_row;
	receiver.row_context = AllocSetContextCreate(CurrentMemoryContext,
												 "scd2 result row",
												 ALLOCSET_DEFAULT_SIZES);
	return receiver;
}

/* Hand the rows that SPI has kept to the statement's receiver. */
static void
deliver_kept_rows(Statement *statement, const SPITupleTable *kept)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(kept->tupdesc,
												   &TTSOpsHeapTuple);

	for (uint64 i = 0; i < kept->numvals; i++)
		receive_row(ExecStoreHeapTuple(kept->vals[i], row, false),
					&statement->receiver.dest);
	ExecDropSingleTupleTableSlot(row);
}

/* The one function of SPI that takes a snapshot takes no receiver. */
static void
execute_latest(Statement *statement)
{
	ParamListInfo params = param_list(statement->options);
	Oid *types = palloc(params->numParams * sizeof(Oid));
	Datum *values = palloc(params->numParams * sizeof(Datum));
	char *nulls = palloc(params->numParams);
	SPIPlanPtr plan;

	for (int i = 0; i < params->numParams; i++)
	{
		types[i] = params->params[i].ptype;
		values[i] = params->params[i].value;
		nulls[i] = params->params[i].isnull ? 'n' : ' ';
	}
	plan = SPI_prepare(statement->sql, params->numParams, types);
	if (plan == NULL ||
		SPI_execute_snapshot(plan, values, nulls, GetLatestSnapshot(),
							 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not execute \"%s\"", statement->sql);
	statement->row_count = SPI_processed;
	if (SPI_tuptable != NULL)
		deliver_kept_rows(statement, SPI_tuptable);
}

static void
execute_streaming(Statement *statement)
{
	SPIExecuteOptions options = {
		.params = param_list(statement->options),
		.read_only = statement->options->snapshot == SCD2_CALLERS_SNAPSHOT,
		.dest = &statement->receiver.dest,
	};

	if (SPI_execute_extended(statement->sql, &options) < 0)
		elog(ERROR, "could not execute \"%s\"", statement->sql);
	statement->row_count = SPI_processed;
}

static void
execute(void *arg)
{
	Statement *statement = arg;

	in_own_sql = !statement->options->travels;
	SPI_connect();
	register_tables(statement->options);
	if (statement->options->snapshot == SCD2_LATEST_SNAPSHOT)
		execute_latest(statement);
	else
		execute_streaming(statement);
	SPI_finish();
}

uint64
scd2_execute_each(const Scd2SqlOptions *options, const char *sql,
				  Scd2RowCallback callback, void *arg)
{
	Statement statement = {options, sql, make_receiver(callback, arg)};
	Scd2SavedRole saved;
	int guc_level = 0;

	if (OidIsValid(options->role))
		scd2_enter_role(options->role, &saved);
	if (options->no_jit)
	{
		guc_level = NewGUCNestLevel();
		scd2_set_for_now("jit", "off");
	}
	scd2_run_as_own(execute, &statement);
	if (options->no_jit)
		AtEOXact_GUC(false, guc_level);
	if (OidIsValid(options->role))
		scd2_leave_role(&saved);
	MemoryContextDelete(statement.receiver.row_context);
	return statement.row_count;
}

uint64
scd2_execute(const Scd2SqlOptions *options, const char *sql)
{
	return scd2_execute_each(options, sql, NULL, NULL);
}

static void
store_row(TupleTableSlot *row, void *rows)
{
	tuplestore_puttupleslot(rows, row);
}

uint64
scd2_execute_into(const Scd2SqlOptions *options, const char *sql,
				  Tuplestorestate *rows)
{
	return scd2_execute_each(options, sql, store_row, rows);
}

/* Append a row to a function's result, whose declaration it must match. */
static void
return_row(TupleTableSlot *row, void *arg)
{
	ReturnSetInfo *result = arg;

	(void) convert_tuples_by_position(row->tts_tupleDescriptor, result->setDesc,
									  "query does not match the function's "
									  "result type");
	tuplestore_puttupleslot(result->setResult, row);
}

static void
take_time(TupleTableSlot *row, void *time)
{
	if (!row->tts_isnull[0])
		*(TimestampTz *) time = DatumGetTimestampTz(row->tts_values[0]);
}

TimestampTz
scd2_execute_time(const Scd2SqlOptions *options, const char *sql,
				  TimestampTz none)
{
	TimestampTz time = none;

	scd2_execute_each(options, sql, take_time, &time);
	return time;
}

void
scd2_return_rows(FunctionCallInfo fcinfo, const char *sql)
{
	scd2_execute_each(&(Scd2SqlOptions){0}, sql, return_row,
					  fcinfo->resultinfo);
}

char **
scd2_row_strings(TupleTableSlot *row)
{
	TupleDesc desc = row->tts_tupleDescriptor;
	char **strings = palloc0(desc->natts * sizeof(char *));

	slot_getallattrs(row);
	for (int i = 0; i < desc->natts; i++)
	{
		Oid output;
		bool varlena;

		if (row->tts_isnull[i])
			continue;
		getTypeOutputInfo(TupleDescAttr(desc, i)->atttypid, &output, &varlena);
		strings[i] = OidOutputFunctionCall(output, row->tts_values[i]);
	}
	return strings;
}

static void
collect_row(TupleTableSlot *row, void *arg)
{
	Collection *collection = arg;
	MemoryContext old = MemoryContextSwitchTo(collection->context);

	collection->rows = lappend(collection->rows, scd2_row_strings(row));
	MemoryContextSwitchTo(old);
}

List *
scd2_execute_rows(const Scd2SqlOptions *options, const char *sql)
{
	Collection collection = {NIL, CurrentMemoryContext};

	scd2_execute_each(options, sql, collect_row, &collection);
	return collection.rows;
}

/* A macro, because va_start() must be repeated if the buffer is too small. */
#define FORMAT_ARGUMENTS(buf, fmt)                                             \
	do                                                                         \
	{                                                                          \
		int needed = 0;                                                        \
                                                                               \
		initStringInfo(buf);                                                   \
		do                                                                     \
		{                                                                      \
			va_list args;                                                      \
                                                                               \
			enlargeStringInfo(buf, needed);                                    \
			va_start(args, fmt);                                               \
			needed = appendStringInfoVA(buf, fmt, args);                       \
			va_end(args);                                                      \
		} while (needed > 0);                                                  \
	} while (0)

static const Scd2SqlOptions latest = {.snapshot = SCD2_LATEST_SNAPSHOT};

uint64
scd2_sql(const char *fmt, ...)
{
	StringInfoData sql;

	FORMAT_ARGUMENTS(&sql, fmt);
	return scd2_execute(&latest, sql.data);
}

static void
collect_first_column(TupleTableSlot *row, void *arg)
{
	Collection *collection = arg;

	if (row->tts_nvalid > 0 && !row->tts_isnull[0])
	{
		char *value = scd2_row_strings(row)[0];
		MemoryContext old = MemoryContextSwitchTo(collection->context);

		collection->rows = lappend(collection->rows, pstrdup(value));
		MemoryContextSwitchTo(old);
	}
}

static List *
first_column(const char *sql)
{
	Collection collection = {NIL, CurrentMemoryContext};

	scd2_execute_each(&latest, sql, collect_first_column, &collection);
	return collection.rows;
}

List *
scd2_sql_list(const char *fmt, ...)
{
	StringInfoData sql;

	FORMAT_ARGUMENTS(&sql, fmt);
	return first_column(sql.data);
}

char *
scd2_sql_text(const char *fmt, ...)
{
	StringInfoData sql;
	List *values;

	FORMAT_ARGUMENTS(&sql, fmt);
	values = first_column(sql.data);
	return values == NIL ? NULL : linitial(values);
}

static void
open_portal(void *arg)
{
	Statement *statement = arg;
	Scd2Snapshot snapshot = statement->options->snapshot;
	SPIParseOpenOptions options = {.params = param_list(statement->options),
								   .cursorOptions = CURSOR_OPT_NO_SCROLL,
								   .read_only = snapshot != SCD2_NEXT_SNAPSHOT};

	/* A read-only cursor takes the active snapshot as its own. */
	if (snapshot == SCD2_LATEST_SNAPSHOT)
	{
		CommandCounterIncrement();
		PushActiveSnapshot(GetLatestSnapshot());
	}
	SPI_connect();
	statement->portal = SPI_cursor_parse_open(NULL, statement->sql, &options);
	SPI_finish();
	if (snapshot == SCD2_LATEST_SNAPSHOT)
		PopActiveSnapshot();
}

static void
add_to_batch(TupleTableSlot *row, void *arg)
{
	Scd2SqlCursor *cursor = arg;
	MemoryContext old = MemoryContextSwitchTo(cursor->batch_context);

	cursor->batch[cursor->count++] = ExecCopySlotMinimalTuple(row);
	MemoryContextSwitchTo(old);
}

Scd2SqlCursor *
scd2_sql_open(const Scd2SqlOptions *options, const char *sql)
{
	Scd2SqlCursor *cursor = palloc0(sizeof(Scd2SqlCursor));
	Statement statement = {options, sql};

	if (OidIsValid(options->role) || options->no_jit || options->tables != NIL)
		elog(ERROR, "option not allowed for a cursor");
	scd2_run_as_own(open_portal, &statement);
	cursor->portal = statement.portal;

	/* The query may call users' functions, and those could close it. */
	PinPortal(cursor->portal);
	cursor->receiver = make_receiver(add_to_batch, cursor);
	cursor->row =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(cursor->portal->tupDesc),
								 &TTSOpsMinimalTuple);
	cursor->batch_context = AllocSetContextCreate(CurrentMemoryContext,
												  "scd2 cursor batch",
												  ALLOCSET_DEFAULT_SIZES);
	return cursor;
}

static void
fetch_batch(void *arg)
{
	Scd2SqlCursor *cursor = arg;

	ExecClearTuple(cursor->row);
	MemoryContextReset(cursor->batch_context);
	cursor->count = cursor->next = 0;
	PortalRunFetch(cursor->portal, FETCH_FORWARD, BATCH_ROWS,
				   &cursor->receiver.dest);
}

TupleTableSlot *
scd2_sql_next(Scd2SqlCursor *cursor)
{
	if (cursor->next == cursor->count)
		scd2_run_as_own(fetch_batch, cursor);
	if (cursor->count == 0)
		return NULL;
	ExecStoreMinimalTuple(cursor->batch[cursor->next++], cursor->row, false);
	slot_getallattrs(cursor->row);
	return cursor->row;
}

void
scd2_sql_close(Scd2SqlCursor *cursor)
{
	UnpinPortal(cursor->portal);
	SPI_cursor_close(cursor->portal);
	ExecDropSingleTupleTableSlot(cursor->row);
	MemoryContextDelete(cursor->batch_context);
	MemoryContextDelete(cursor->receiver.row_context);
	pfree(cursor);
}

void
scd2_procedure_begin(void)
{
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	PushActiveSnapshot(GetTransactionSnapshot());
}

void
scd2_procedure_commit(void)
{
	PopActiveSnapshot();
	SPI_commit();

	/* Housekeeping must not fail, or make others fail, to serialize. */
	XactIsoLevel = XACT_READ_COMMITTED;
	PushActiveSnapshot(GetTransactionSnapshot());
}

void
scd2_procedure_end(void)
{
	PopActiveSnapshot();
	SPI_finish();
}
