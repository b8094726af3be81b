/*
 * values.h
 *		Reading the numbers, dates and texts of a CSV file.
 *
 * A notation is a way to write numbers (by their decimal mark) or dates (by the
 * order of their fields).  A set of notations is a bit mask.  One value often
 * fits several, and it is ambiguous if they give it different meanings.
 */
#ifndef SCD2_LOAD_CSV_VALUES_H
#define SCD2_LOAD_CSV_VALUES_H

#include "catalog/pg_attribute.h"
#include "fmgr.h"

#define SCD2_DECIMAL_POINT 0x01
#define SCD2_DECIMAL_COMMA 0x02
#define SCD2_ANY_DECIMAL_MARK 0x03

/* The bits for DATEORDER_YMD, DATEORDER_DMY and DATEORDER_MDY. */
#define SCD2_ANY_DATE_ORDER 0x07

typedef enum Scd2ValueKind
{
	SCD2_VALUE_NUMBER,
	SCD2_VALUE_DATE,
	SCD2_VALUE_OTHER, /* which has no notations */
} Scd2ValueKind;

/* What is known of how a file writes one kind of value. */
typedef struct Scd2Notations
{
	int possible;
	bool given; /* by an argument, so that no other is accepted */
	int usual;	/* what to take if the file says nothing; or 0 */
} Scd2Notations;

/* How to read one column. */
typedef struct Scd2ValueReader
{
	Form_pg_attribute attr;
	Oid base_type;
	Scd2ValueKind kind;
	FmgrInfo input;
	Oid ioparam;
} Scd2ValueReader;

extern void scd2_value_reader(Scd2ValueReader *reader, Form_pg_attribute attr);

/*
 * The rest change the server's DateOrder, so the caller must put it back, also
 * after an error.
 */

/*
 * Rule out the notations that a number or date does not fit, unless it fits
 * none, as "NaN" does.
 */
extern void scd2_narrow_notations(const Scd2ValueReader *reader,
								  const char *text, Scd2Notations *known);

/*
 * Convert a field, which may be NULL.  "notations" has an element for numbers
 * and one for dates, which it narrows too.  If they leave it ambiguous, the
 * result is false or, if "final" says that no more can be learnt, an error.
 */
extern bool scd2_read_value(Scd2ValueReader *reader, char *text,
							Scd2Notations *notations, bool final, int line,
							Datum *value);

#endif /* SCD2_LOAD_CSV_VALUES_H */
