/*
 * header.c
 *		Finding the header of a CSV text, and with it the delimiter.
 *
 * A cell names a column by the rule of source.h.  Failing that, it may also
 * differ in its spaces, hyphens and underscores, as "Signed up" does.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "load/csv/header.h"
#include "load/source.h"
#include "util/names.h"

/* How far to look, so that a file without a header is refused quickly. */
#define MAX_LINES 100
#define MAX_BYTES (1024 * 1024)
#define MAX_CELLS 2000

#define USUAL_DELIMITERS ",;\t|"

/* A name without what separates its words. */
static char *
squeeze(const char *name)
{
	StringInfo squeezed = makeStringInfo();

	while (*name != '\0')
	{
		int gap = strchr("_-\r\n", *name) ? 1 : scd2_csv_space(name);

		if (gap == 0)
			appendStringInfoChar(squeezed, *name);
		name += Max(gap, 1);
	}
	return squeezed->data;
}

/* Pair the names and cells that are left over, once they are squeezed. */
static void
pair_squeezed(const List *wanted, const List *cells, int *fields,
			  const char *origin)
{
	List *names = NIL;
	List *offered = NIL;
	int *pairs;
	int next = 0;
	ListCell *cell;

	foreach(cell, cells)
		offered = lappend(offered, squeeze(lfirst(cell)));
	for (int i = 0; i < list_length(wanted); i++)
	{
		char *name = squeeze(list_nth(wanted, i));

		if (fields[i] != 0)
			lfirst(list_nth_cell(offered, fields[i] - 1)) = "";
		else
			names = lappend(names, name[0] ? name : list_nth(wanted, i));
	}
	pairs = scd2_pair_names(names, offered, origin);
	for (int i = 0; i < list_length(wanted); i++)
		if (fields[i] == 0)
			fields[i] = pairs[next++];
}

/* Take the reader's current record for a header. */
static Scd2CsvHeader
read_header(const Scd2CsvReader *reader, const List *wanted)
{
	Scd2CsvHeader header = {reader->delimiter, reader->place.line,
							reader->next};
	char *origin = psprintf("line %d", header.line);
	int count = reader->nfields;

	while (count > 0 && reader->fields[count - 1] == NULL)
		count--;
	for (int i = 0; i < Min(count, MAX_CELLS); i++)
		header.cells = lappend(header.cells, reader->fields[i] ?
												 pstrdup(reader->fields[i]) :
												 "");
	header.fields = scd2_pair_names(wanted, header.cells, origin);
	pair_squeezed(wanted, header.cells, header.fields, origin);
	return header;
}

/* The required names that a header lacks. */
static List *
missing_names(const Scd2CsvHeader *header, const List *wanted, int required)
{
	List *missing = NIL;

	for (int i = 0; i < required; i++)
		if (header->fields == NULL || header->fields[i] == 0)
			missing = lappend(missing, list_nth(wanted, i));
	return missing;
}

/* "best" is the line that lacks the fewest names, if any has one. */
static void
report_no_header(Relation rel, const Scd2CsvHeader *best, const List *missing)
{
	if (best->fields == NULL)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the file has no header that names the columns of \"%s\"",
				   RelationGetRelationName(rel)),
			errdetail("Neither line 1 nor any up to line %d names one of: %s.",
					  MAX_LINES, scd2_quoted_names(missing)),
			errhint("Put a line of names before the rows.  Pass delimiter "
					"if it is not a comma, semicolon, tab or vertical bar."));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("the header in line %d lacks columns of \"%s\": %s",
				   best->line, RelationGetRelationName(rel),
				   scd2_quoted_names(missing)),
			errhint(
				"If the file is right, pass the row type of a view that has "
				"just its columns."));
}

Scd2CsvHeader
scd2_csv_find_header(Relation rel, const List *wanted, int required,
					 Scd2CsvPlace start, const char *end, char delimiter)
{
	const char *delimiters = delimiter ? psprintf("%c", delimiter) :
										 USUAL_DELIMITERS;
	const char *limit = start.at + Min(end - start.at, MAX_BYTES);
	Scd2CsvHeader best = {0};
	List *missing = missing_names(&best, wanted, required);

	/* A record that the limit cuts short could end in half a character. */
	while (limit < end && limit > start.at && limit[-1] != '\n' &&
		   limit[-1] != '\r')
		limit--;

	for (Scd2CsvPlace place = start;
		 missing != NIL && place.at < limit && place.line <= MAX_LINES;
		 place = scd2_csv_next_line(place, limit))
	{
		for (const char *d = delimiters; missing != NIL && *d != '\0'; d++)
		{
			Scd2CsvReader *reader = scd2_csv_open(rel, place, limit, *d);
			Scd2CsvHeader header = {0};
			List *lacking;

			if (scd2_csv_try(reader, place))
				header = read_header(reader, wanted);
			scd2_csv_close(reader);
			lacking = missing_names(&header, wanted, required);
			if (list_length(lacking) < list_length(missing))
			{
				best = header;
				missing = lacking;
			}
		}
	}
	if (missing != NIL)
		report_no_header(rel, &best, missing);
	return best;
}
