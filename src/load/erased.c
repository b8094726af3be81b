/*
 * erased.c
 *		The record of erased keys, which loads must not bring back.
 *
 * The record is a side table, made by the first erasure.
 *
 * It holds a SHA-256 digest of each key's text.  Text outlives a restore and
 * a change to a wider type, which neither binary images nor the types' own
 * hash functions do.  It is written under fixed settings, and brought to one
 * form where a type has several for values that are equal.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "common/cryptohash.h"
#include "common/sha2.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "load/erased.h"
#include "schema/side_table.h"
#include "util/names.h"
#include "util/role.h"
#include "util/sqltext.h"

#define RECORD_KIND "erased"

/* Keeps our digests from matching anyone's list of hashed addresses. */
#define DIGEST_PREFIX "scd2 erased key"

typedef struct Digest
{
	uint8 bytes[PG_SHA256_DIGEST_LENGTH];
} Digest;

/* What one call site keeps for the length of its statement. */
typedef struct KeyReader
{
	Scd2Table *table;
	Oid types[INDEX_MAX_KEYS];
	FmgrInfo output[INDEX_MAX_KEYS];
	bool is_string[INDEX_MAX_KEYS];
	bool needs_settings;

	Digest *erased; /* sorted; NULL until it is needed */
	size_t nerased;
} KeyReader;

PG_FUNCTION_INFO_V1(scd2_key_digest);
PG_FUNCTION_INFO_V1(scd2_is_erased);

Oid
scd2_erased_record(Oid relid)
{
	return scd2_side_table(relid, RECORD_KIND);
}

Oid
scd2_make_erased_record(const Scd2Table *table)
{
	Oid record = scd2_erased_record(table->link.live);

	if (OidIsValid(record))
		return record;
	return scd2_make_side_table(
		table, RECORD_KIND,
		"digest bytea PRIMARY KEY,"
		" erased_at timestamptz NOT NULL DEFAULT now()",
		"digests of erased keys, which scd2's loads skip");
}

/* The type of a key column, without any domain. */
static Oid
key_type(const Scd2Table *table, int i, int32 *typmod)
{
	Form_pg_attribute attr = TupleDescAttr(table->desc,
										   table->keys[i].attnum - 1);

	*typmod = attr->atttypmod;
	return getBaseTypeAndTypmod(attr->atttypid, typmod);
}

/* Does an index compare this key column more loosely than the column does? */
static bool
is_loose(const Scd2Table *table, int i)
{
	int32 typmod;

	return TypeCategory(key_type(table, i, &typmod)) == TYPCATEGORY_STRING &&
		   scd2_key_collate_sql(table, table->keys[i].attnum)[0] != '\0';
}

/* SQL for a string in lower case, if the key's index finds that equal. */
static char *
lowered_sql(const Scd2Table *table, int i, const char *value)
{
	char *text = psprintf("%s::pg_catalog.text", value);
	char *lower = psprintf("pg_catalog.lower(%s)", text);

	return psprintf("CASE WHEN %s" SQL_EQ "%s%s THEN %s ELSE %s END", text,
					lower, scd2_collate_clause(table->keys[i].collation), lower,
					text);
}

/* function(table, alias.k1, alias.k2), with loose columns lowered or not */
static char *
key_call_sql(const char *function, const Scd2Table *table, const char *alias,
			 bool lowered)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s('%u'::pg_catalog.regclass",
					 scd2_extension_object(function), table->link.live);
	for (int i = 0; i < table->nkeys; i++)
	{
		char *column = scd2_column_name(table, table->keys[i].attnum);
		int32 typmod;
		Oid type = key_type(table, i, &typmod);
		char *value = psprintf("%s.%s", alias, quote_identifier(column));

		appendStringInfo(&sql, ", %s::%s",
						 lowered && is_loose(table, i) ?
							 lowered_sql(table, i, value) :
							 value,
						 scd2_qualified_type(type, typmod));
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

/*
 * The calls for each spelling of a key that is recorded.  An index can come and
 * go, so the spelling that does not depend on one is always among them.
 */
static List *
key_calls(const char *function, const Scd2Table *table, const char *alias)
{
	List *calls = list_make1(key_call_sql(function, table, alias, false));

	for (int i = 0; i < table->nkeys; i++)
		if (is_loose(table, i))
			return lappend(calls, key_call_sql(function, table, alias, true));
	return calls;
}

char *
scd2_key_digest_sql(const Scd2Table *table, const char *alias)
{
	return psprintf("pg_catalog.unnest(ARRAY[%s])",
					scd2_concat(key_calls("scd2_key_digest", table, alias),
								", "));
}

char *
scd2_erased_sql(const Scd2Table *table, const char *alias)
{
	/* Rows of a keyless table have no identity that a load could repeat. */
	if (table->settings.keyless ||
		!OidIsValid(scd2_erased_record(table->link.live)))
		return NULL;
	return psprintf("((%s) IS TRUE)",
					scd2_concat(key_calls("scd2_is_erased", table, alias),
								" OR "));
}

/*
 * Raise an error unless the current role may load the table.  One who may would
 * learn from the load which keys are skipped.
 */
static void
require_loader(Oid relid)
{
	if (get_rel_name(relid) != NULL &&
		!object_ownercheck(RelationRelationId, relid, GetUserId()) &&
		pg_attribute_aclcheck_all(relid, GetUserId(), ACL_INSERT,
								  ACLMASK_ANY) != ACLCHECK_OK &&
		pg_class_aclcheck(relid, GetUserId(), ACL_INSERT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));
}

/* Raise an error unless the arguments have the types of the key's columns. */
static void
require_key_arguments(FunctionCallInfo fcinfo, const Scd2Table *table)
{
	bool fits = PG_NARGS() == table->nkeys + 1 &&
				!get_fn_expr_variadic(fcinfo->flinfo);
	int32 typmod;

	for (int i = 0; fits && i < table->nkeys; i++)
		fits = get_fn_expr_argtype(fcinfo->flinfo, i + 1) ==
			   key_type(table, i, &typmod);
	if (!fits)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("arguments do not match the key of table \"%s\"",
					   table->name));
}

/* The call site's state, made and checked at its first call for a table. */
static KeyReader *
key_reader(FunctionCallInfo fcinfo)
{
	KeyReader *reader = fcinfo->flinfo->fn_extra;
	MemoryContext context = fcinfo->flinfo->fn_mcxt;
	Oid relid = PG_GETARG_OID(0);

	if (reader != NULL && reader->table->link.live == relid)
		return reader;

	require_loader(relid);
	reader = MemoryContextAllocZero(context, sizeof(KeyReader));
	reader->table = scd2_table_open(relid, AccessShareLock);
	require_key_arguments(fcinfo, reader->table);

	for (int i = 0; i < reader->table->nkeys; i++)
	{
		int32 typmod;
		Oid type = key_type(reader->table, i, &typmod);
		Oid output;
		bool varlena;

		getTypeOutputInfo(type, &output, &varlena);
		fmgr_info_cxt(output, &reader->output[i], context);
		reader->types[i] = type;
		reader->is_string[i] = TypeCategory(type) == TYPCATEGORY_STRING;
		if (!reader->is_string[i] && type != INT2OID && type != INT4OID &&
			type != INT8OID && type != NUMERICOID && type != UUIDOID)
			reader->needs_settings = true;
	}
	fcinfo->flinfo->fn_extra = reader;
	return reader;
}

/*
 * Fix every setting that an output function of the server reads.  Returns the
 * nest level that undoes it.
 */
static int
pin_settings(void)
{
	static const char *const settings[][2] = {
		{"DateStyle", "ISO, YMD"},
		{"IntervalStyle", "postgres"},
		{"TimeZone", "UTC"},
		{"bytea_output", "hex"},
		{"extra_float_digits", "1"},
		{"lc_monetary", "C"},
		{"quote_all_identifiers", "off"},
		{"search_path", "pg_catalog, pg_temp"},
	};
	int level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(settings); i++)
		scd2_set_for_now(settings[i][0], settings[i][1]);
	return level;
}

/* Lower case, if the key takes that for the same value, as citext does. */
static char *
fold_case(KeyReader *reader, int i, Datum value, char *string)
{
	Scd2KeyColumn *key = &reader->table->keys[i];
	Oid own = TupleDescAttr(reader->table->desc, key->attnum - 1)->attcollation;
	Oid collation = own;
	char *folded;
	Oid input;
	Oid ioparam;

	if (!OidIsValid(collation) || get_collation_isdeterministic(collation))
		collation = DEFAULT_COLLATION_OID;
	folded = TextDatumGetCString(
		DirectFunctionCall1Coll(lower, collation, CStringGetTextDatum(string)));
	if (strcmp(folded, string) == 0)
		return string;

	getTypeInputInfo(reader->types[i], &input, &ioparam);
	if (DatumGetBool(FunctionCall2Coll(&key->eq_function, own, value,
									   OidInputFunctionCall(input, folded,
															ioparam, -1))))
		return folded;
	return string;
}

/* A key column's value as text, spelled alike for values that are equal. */
static char *
canonical_text(KeyReader *reader, int i, Datum value)
{
	char *string;

	if (reader->types[i] == NUMERICOID)
		value = DirectFunctionCall1(numeric_trim_scale, value);
	else if (reader->types[i] == BPCHAROID)
		value = DirectFunctionCall1(rtrim1, value);

	string = OutputFunctionCall(&reader->output[i], value);
	return reader->is_string[i] ? fold_case(reader, i, value, string) : string;
}

/*
 * Compute the digest of the key in the arguments.  It is of UTF-8, since a dump
 * may be restored under another encoding.
 */
static void
digest_key(KeyReader *reader, FunctionCallInfo fcinfo, Digest *digest)
{
	int level = reader->needs_settings ? pin_settings() : 0;
	pg_cryptohash_ctx *hash;
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoString(&text, DIGEST_PREFIX);
	for (int i = 0; i < reader->table->nkeys; i++)
	{
		char *part = canonical_text(reader, i, PG_GETARG_DATUM(i + 1));

		if (GetDatabaseEncoding() != PG_SQL_ASCII)
			part = pg_server_to_any(part, strlen(part), PG_UTF8);
		appendStringInfoChar(&text, '\0');
		appendStringInfoString(&text, part);
	}
	if (reader->needs_settings)
		AtEOXact_GUC(true, level);

	hash = pg_cryptohash_create(PG_SHA256);
	if (pg_cryptohash_init(hash) < 0 ||
		pg_cryptohash_update(hash, (uint8 *) text.data, text.len) < 0 ||
		pg_cryptohash_final(hash, digest->bytes, sizeof(Digest)) < 0)
		elog(ERROR, "could not compute SHA-256: %s", pg_cryptohash_error(hash));
	pg_cryptohash_free(hash);
}

Datum
scd2_key_digest(PG_FUNCTION_ARGS)
{
	bytea *result = palloc(VARHDRSZ + sizeof(Digest));

	SET_VARSIZE(result, VARHDRSZ + sizeof(Digest));
	digest_key(key_reader(fcinfo), fcinfo, (Digest *) VARDATA(result));
	PG_RETURN_BYTEA_P(result);
}

static int
compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(Digest));
}

/* Append every digest in the record that has committed. */
static void
append_digests(Oid record, StringInfo digests)
{
	Relation rel = table_open(record, AccessShareLock);
	AttrNumber attnum = get_attnum(record, "digest");
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot;
	TableScanDesc scan;

	if (rel->rd_rel->relkind != RELKIND_RELATION || attnum <= 0 ||
		get_atttype(record, attnum) != BYTEAOID)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("record of erased keys \"%s\" has been altered",
					   RelationGetRelationName(rel)),
				errdetail("It needs a column \"digest\" of type bytea."));

	slot = table_slot_create(rel, NULL);
	scan = table_beginscan(rel, snapshot, 0, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		bool isnull;
		Datum value = slot_getattr(slot, attnum, &isnull);
		bytea *digest = isnull ? NULL : DatumGetByteaPP(value);

		CHECK_FOR_INTERRUPTS();
		if (digest != NULL && VARSIZE_ANY_EXHDR(digest) == sizeof(Digest))
			appendBinaryStringInfo(digests, VARDATA_ANY(digest),
								   sizeof(Digest));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
	table_close(rel, NoLock);
}

/* Load the table's record into the reader, sorted for searching. */
static void
read_record(KeyReader *reader, MemoryContext context)
{
	Oid record = scd2_erased_record(reader->table->link.live);
	MemoryContext old = MemoryContextSwitchTo(context);
	StringInfo digests = makeStringInfo();

	MemoryContextSwitchTo(old);
	if (OidIsValid(record))
		append_digests(record, digests);

	reader->erased = (Digest *) digests->data;
	reader->nerased = digests->len / sizeof(Digest);
	qsort(reader->erased, reader->nerased, sizeof(Digest), compare_digests);
}

Datum
scd2_is_erased(PG_FUNCTION_ARGS)
{
	KeyReader *reader = key_reader(fcinfo);
	Digest digest;

	if (reader->erased == NULL)
		read_record(reader, fcinfo->flinfo->fn_mcxt);

	digest_key(reader, fcinfo, &digest);
	PG_RETURN_BOOL(bsearch(&digest, reader->erased, reader->nerased,
						   sizeof(Digest), compare_digests) != NULL);
}
