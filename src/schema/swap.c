/*
 * swap.c
 *		Noticing that another table has taken a history-mode table's place.
 *
 * A migration may copy a table and swap the two by renaming them.  History
 * follows the table and not its name, so it stays behind with the original.
 * To notice that, a table keeps its former names in its settings.  Its
 * successor is a table without history that has one of those names, the same
 * key columns and most of the others.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "common/string.h"
#include "schema/command.h"
#include "schema/swap.h"
#include "table/destination.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

void
scd2_note_former_name(const Scd2Link *link, char *name)
{
	Scd2Settings settings = scd2_read_settings(link);
	char *current = scd2_qualified_name(link->live);
	List *names = list_make1(name);
	ListCell *cell;

	if (strcmp(name, current) == 0)
		return;
	foreach(cell, settings.former_names)
	{
		if (strcmp(lfirst(cell), current) != 0)
			names = lappend(names, lfirst(cell));
	}
	settings.former_names = names;
	scd2_write_settings(link, &settings);
}

/* The table with a qualified name, whoever may see it; or InvalidOid. */
static Oid
table_named(const char *name)
{
	List *parts;
	Oid relid;

	if (!SplitIdentifierString(pstrdup(name), '.', &parts) ||
		list_length(parts) != 2)
		return InvalidOid;
	relid = get_relname_relid(lsecond(parts),
							  get_namespace_oid(linitial(parts), true));
	if (get_rel_relkind(relid) != RELKIND_RELATION &&
		get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return InvalidOid;
	return relid;
}

/* Has a table the other's key columns, and most of its remaining ones? */
static bool
resembles(Oid relid, const Scd2Link *link, const Scd2Settings *settings)
{
	List *columns =
		scd2_catalog("SELECT attname FROM pg_attribute"
					 " WHERE attrelid = %u AND attnum > 0 AND NOT attisdropped",
					 link->live);
	List *key = scd2_catalog("SELECT attname FROM pg_index JOIN pg_attribute"
							 " ON attrelid = indrelid AND attnum = ANY (indkey)"
							 " WHERE indrelid = %u AND indisprimary",
							 link->archive);
	int balance = 0;
	ListCell *cell;

	foreach(cell, columns)
	{
		const char *name = lfirst(cell);
		bool shared = get_attnum(relid, name) > 0;

		if (scd2_is_sys_name(settings, name))
			continue;
		if (!scd2_has_name(key, name))
			balance += shared ? 1 : -1;
		else if (!shared)
			return false;
	}
	return balance >= 0;
}

static bool
has_history(Oid relid)
{
	Scd2Link link;

	return scd2_link_of_table(scd2_root_of(relid), &link) ||
		   scd2_is_source(scd2_root_of(relid));
}

Oid
scd2_successor_of(const Scd2Link *link)
{
	Scd2Settings settings = scd2_read_settings(link);
	ListCell *cell;

	foreach(cell, settings.former_names)
	{
		Oid relid = table_named(lfirst(cell));

		if (OidIsValid(relid) && !has_history(relid) &&
			resembles(relid, link, &settings))
			return relid;
	}
	return InvalidOid;
}

Oid
scd2_predecessor_of(Oid relid)
{
	List *links = scd2_all_links();
	ListCell *cell;

	foreach(cell, links)
	{
		const Scd2Link *link = lfirst(cell);

		if (scd2_successor_of(link) == relid)
			return link->live;
	}
	return InvalidOid;
}

bool
scd2_looks_like_copy(Oid relid)
{
	const char *suffix = scd2_sys_columns[SCD2_SYNCED].suffix;
	char *name;

	for (AttrNumber attnum = 1;
		 (name = get_attname(relid, attnum, true)) != NULL; attnum++)
	{
		if (pg_str_endswith(name, suffix))
			return true;
	}
	return false;
}

char *
scd2_swap_remedy(Oid predecessor, Oid successor)
{
	char *from = quote_literal_cstr(scd2_qualified_name(predecessor));

	return psprintf(
		"Run SELECT scd2_move_history(%s, %s).  If the tables are unrelated, run SELECT scd2_acknowledge(%s).",
		from, quote_literal_cstr(scd2_qualified_name(successor)), from);
}
