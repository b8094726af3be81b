/*
 * header.h
 *		Finding the header of a CSV text, and with it the delimiter.
 */
#ifndef SCD2_LOAD_CSV_HEADER_H
#define SCD2_LOAD_CSV_HEADER_H

#include "load/csv/records.h"

typedef struct Scd2CsvHeader
{
	char delimiter;
	int line;
	Scd2CsvPlace data; /* what follows it */
	List *cells;	   /* as written, up to the last; "" for an empty one */
	int *fields;	   /* by wanted name: its cell, from 1; or 0 */
} Scd2CsvHeader;

/*
 * Find the first line that names the wanted columns of a relation, or raise an
 * error.  Only the first "required" names must be there.  The delimiter is '\0'
 * if it is to be found too.
 */
extern Scd2CsvHeader scd2_csv_find_header(Relation rel, const List *wanted,
										  int required, Scd2CsvPlace start,
										  const char *end, char delimiter);

#endif /* SCD2_LOAD_CSV_HEADER_H */
