/*
 * records.h
 *		Reading CSV text a record at a time.
 */
#ifndef SCD2_LOAD_CSV_RECORDS_H
#define SCD2_LOAD_CSV_RECORDS_H

#include "commands/copy.h"

/* A place in the text, at the start of a line. */
typedef struct Scd2CsvPlace
{
	const char *at;
	int line; /* from 1, as an editor counts */
} Scd2CsvPlace;

typedef struct Scd2CsvReader
{
	Scd2CsvPlace next; /* may be set, to read from elsewhere */
	const char *end;   /* of the text */
	char delimiter;

	/* The current record.  Fields are trimmed, and NULL if that leaves none. */
	Scd2CsvPlace place;
	char **fields;
	int nfields;

	CopyFromState copy;
} Scd2CsvReader;

/* COPY wants a relation, though it makes no use of it here. */
extern Scd2CsvReader *scd2_csv_open(Relation rel, Scd2CsvPlace start,
									const char *end, char delimiter);
extern void scd2_csv_close(Scd2CsvReader *reader);

/* Read the next record that has a value; false at the end. */
extern bool scd2_csv_next(Scd2CsvReader *reader);

/* Read the record at this place; false if its quotes make it none. */
extern bool scd2_csv_try(Scd2CsvReader *reader, Scd2CsvPlace place);

/* The start of the line after this one, or the end of the text. */
extern Scd2CsvPlace scd2_csv_next_line(Scd2CsvPlace place, const char *end);

/* The length of the space, breaking or not, that the text starts with; or 0. */
extern int scd2_csv_space(const char *text);

#endif /* SCD2_LOAD_CSV_RECORDS_H */
