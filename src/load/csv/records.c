/*
 * records.c
 *		Reading CSV text a record at a time.
 *
 * The server's COPY parser splits a record into fields and unquotes them.  It
 * is handed one record at a time, which lets line ends be mixed and gives
 * errors the line that an editor shows.  Each gets an empty field in front, so
 * that none can be taken for COPY's end marker, "\.".
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "load/csv/records.h"

#define QUOTE '"'

/* The record that COPY has yet to fetch.  Its callback takes no argument. */
static struct
{
	char delimiter; /* '\0' once it has been fetched */
	const char *at;
	const char *end;
} pending;

/* COPY's source of data: the delimiter, the record, and a line feed. */
static int
fetch_pending(void *buffer, int minread, int maxread)
{
	char *out = buffer;
	int length;

	if (pending.delimiter != '\0')
		*out++ = pending.delimiter;
	pending.delimiter = '\0';

	maxread -= (int) (out - (char *) buffer);
	length = (int) Min(pending.end - pending.at, maxread);
	memcpy(out, pending.at, length);
	pending.at += length;
	out += length;
	if (length < maxread)
		*out++ = '\n';
	return (int) (out - (char *) buffer);
}

static DefElem *
copy_option(char *name, const char *value)
{
	return makeDefElem(name, (Node *) makeString(pstrdup(value)), -1);
}

Scd2CsvReader *
scd2_csv_open(Relation rel, Scd2CsvPlace start, const char *end, char delimiter)
{
	Scd2CsvReader *reader = palloc0(sizeof(Scd2CsvReader));
	List *options =
		list_make3(copy_option("format", "csv"),
				   copy_option("delimiter", psprintf("%c", delimiter)),
				   copy_option("encoding", GetDatabaseEncodingName()));

	reader->next = start;
	reader->end = end;
	reader->delimiter = delimiter;
	reader->copy = BeginCopyFrom(NULL, rel, NULL, NULL, false, fetch_pending,
								 NIL, options);
	return reader;
}

void
scd2_csv_close(Scd2CsvReader *reader)
{
	EndCopyFrom(reader->copy);
}

/* The length of the line end at this position: LF, CR or both; or 0. */
static inline int
line_end(const char *at, const char *end)
{
	if (*at == '\r')
		return at + 1 < end && at[1] == '\n' ? 2 : 1;
	return *at == '\n';
}

Scd2CsvPlace
scd2_csv_next_line(Scd2CsvPlace place, const char *end)
{
	while (place.at < end && !line_end(place.at, end))
		place.at++;
	if (place.at < end)
		place.at += line_end(place.at, end);
	place.line++;
	return place;
}

/* Is there only white space between a quote and the near edge of its field? */
static bool
at_field_edge(const Scd2CsvReader *reader, const char *quote, int step)
{
	const char *limit = step < 0 ? reader->place.at - 1 : reader->end;
	const char *at = quote + step;

	/* A doubled quote stands for one. */
	if (at != limit && *at == QUOTE)
		return true;
	while (at != limit && *at != reader->delimiter &&
		   (*at == ' ' || *at == '\t'))
		at += step;
	return at == limit || *at == reader->delimiter || *at == '\n' ||
		   *at == '\r';
}

/*
 * Find where the record at reader->next ends, and move past it.  Returns NULL
 * if a quote is not closed, or stands inside a field: COPY would drop it in
 * silence, and join the lines up to the next.
 */
static const char *
find_record(Scd2CsvReader *reader)
{
	bool quoted = false;
	const char *at;

	reader->place = reader->next;
	for (at = reader->place.at; at < reader->end; at++)
	{
		if (*at == QUOTE)
		{
			if (!at_field_edge(reader, at, quoted ? 1 : -1))
				return NULL;
			quoted = !quoted;
		}
		else if (*at == '\n' || *at == '\r')
		{
			if (!quoted)
				break;
			reader->next.line += line_end(at, reader->end) == 1;
		}
	}
	reader->next.at = at;
	reader->next = scd2_csv_next_line(reader->next, reader->end);
	return quoted ? NULL : at;
}

/* U+00A0 and U+202F are what spreadsheets and web pages put for a space. */
int
scd2_csv_space(const char *text)
{
	if (!IS_HIGHBIT_SET(*text))
		return *text == ' ' || *text == '\t';
	if (GetDatabaseEncoding() != PG_UTF8)
		return 0;
	return strncmp(text, "\xC2\xA0", 2) == 0	 ? 2 :
		   strncmp(text, "\xE2\x80\xAF", 3) == 0 ? 3 :
												   0;
}

/* Cut the spaces off both ends, in place.  NULL if nothing is left. */
static char *
trim(char *field)
{
	char *end;
	int space;

	if (field == NULL)
		return NULL;
	while ((space = scd2_csv_space(field)) > 0)
		field += space;
	end = field;
	for (char *at = field; *at != '\0';)
	{
		space = (unsigned char) *at > ' ' && !IS_HIGHBIT_SET(*at) ?
					0 :
					scd2_csv_space(at);
		at += Max(space, 1);
		if (space == 0)
			end = at;
	}
	*end = '\0';
	return end == field ? NULL : field;
}

bool
scd2_csv_try(Scd2CsvReader *reader, Scd2CsvPlace place)
{
	CHECK_FOR_INTERRUPTS();
	reader->next = place;
	pending.delimiter = reader->delimiter;
	pending.at = place.at;
	pending.end = find_record(reader);
	if (pending.end == NULL)
		return false;

	if (!NextCopyFromRawFields(reader->copy, &reader->fields, &reader->nfields))
		elog(ERROR, "COPY did not read line %d", place.line);
	reader->fields++;
	reader->nfields--;
	for (int i = 0; i < reader->nfields; i++)
		reader->fields[i] = trim(reader->fields[i]);
	return true;
}

bool
scd2_csv_next(Scd2CsvReader *reader)
{
	while (reader->next.at < reader->end)
	{
		if (!scd2_csv_try(reader, reader->next))
			ereport(
				ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg(
					"line %d has a double quote that is out of place or not closed",
					reader->place.line),
				errhint("Put the whole value in double quotes, and write "
						"each one inside it twice."));
		for (int i = 0; i < reader->nfields; i++)
			if (reader->fields[i] != NULL)
				return true;
	}
	return false;
}
