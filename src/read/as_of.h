/*
 * as_of.h
 *		The queries that as_of, current_view and scd2_between stand for.
 */
#ifndef SCD2_READ_AS_OF_H
#define SCD2_READ_AS_OF_H

#include "read/scan.h"

/* These readers take NULL::t and at most this many times. */
#define SCD2_MAX_TIMES 2

/* A call of one of them. */
typedef struct Scd2ReaderCall
{
	Scd2RowType *type;
	Bitmapset *columns; /* those of the table that the caller uses */
	const char *times[SCD2_MAX_TIMES]; /* SQL expressions */
	bool lateral;					   /* one comes from another table's rows */
} Scd2ReaderCall;

/*
 * Check that the role may read the columns that the call needs, and return its
 * SELECT, whose columns are as scd2_select_versions() says.
 */
typedef char *(*Scd2ReaderQuery)(const Scd2ReaderCall *call);

extern char *scd2_as_of_query(const Scd2ReaderCall *call);
extern char *scd2_current_view_query(const Scd2ReaderCall *call);
extern char *scd2_between_query(const Scd2ReaderCall *call);

#endif /* SCD2_READ_AS_OF_H */
