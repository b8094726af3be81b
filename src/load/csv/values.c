/*
 * values.c
 *		Reading the numbers, dates and texts of a CSV file.
 *
 * Every value ends up in its type's input function.  Before that, a number is
 * respelled plainly, and a date is tried in each order by the server's own
 * decoder, so that neither depends on the session's settings.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "load/csv/records.h"
#include "load/csv/values.h"

#define DIGITS "0123456789"
#define MAX_NOTATIONS 3

/* What a value means in each notation, as text; NULL where it does not fit. */
typedef struct Meanings
{
	char *of[MAX_NOTATIONS];
} Meanings;

static bool
is_integer_type(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

void
scd2_value_reader(Scd2ValueReader *reader, Form_pg_attribute attr)
{
	Oid type = getBaseType(attr->atttypid);
	Oid input;

	reader->attr = attr;
	reader->base_type = type;
	if (is_integer_type(type) || type == NUMERICOID || type == FLOAT4OID ||
		type == FLOAT8OID || type == MONEYOID)
		reader->kind = SCD2_VALUE_NUMBER;
	else if (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		reader->kind = SCD2_VALUE_DATE;
	else
		reader->kind = SCD2_VALUE_OTHER;
	getTypeInputInfo(attr->atttypid, &input, &reader->ioparam);
	fmgr_info(input, &reader->input);
}

/*
 * Numbers.
 */

static inline int
count_digits(const char *text)
{
	int count = 0;

	while (text[count] >= '0' && text[count] <= '9')
		count++;
	return count;
}

/* The length of the separator of thousands that the text starts with, or 0. */
static int
group_separator(const char *text, char mark)
{
	if (*text == (mark == '.' ? ',' : '.') || *text == '\'')
		return 1;
	return scd2_csv_space(text);
}

/*
 * Copy the digits before the decimal mark, and return what follows them; or
 * NULL if they are grouped wrongly.  Groups have three digits, but in India
 * only the last has, and the others two.
 */
static const char *
copy_whole_part(const char *text, char mark, char **out)
{
	int digits = count_digits(text);
	bool may_group = digits >= 1 && digits <= 3 && *text != '0';
	bool grouped = false;
	int gap;

	for (;;)
	{
		memcpy(*out, text, digits);
		*out += digits;
		text += digits;
		gap = group_separator(text, mark);
		if (gap == 0)
			return !grouped || digits == 3 ? text : NULL;

		text += gap;
		digits = count_digits(text);
		grouped = true;
		if (!may_group || digits < 2 || digits > 3)
			return NULL;
	}
}

/* A number with this decimal mark, as the server writes it; or NULL. */
static char *
plain_number(const char *text, char mark)
{
	char *plain = palloc(strlen(text) + 1);
	char *out = plain;

	if (*text == '-' || *text == '+')
		*out++ = *text++;
	text = copy_whole_part(text, mark, &out);
	if (text == NULL)
		return NULL;
	strlcpy(out, text, strlen(text) + 1);
	if (*text == mark)
	{
		*out = '.';
		text += 1 + count_digits(text + 1);
	}
	if (*text == 'e' || *text == 'E')
		text += 1 + strspn(text + 1, "+-" DIGITS);
	return *text == '\0' ? plain : NULL;
}

/*
 * Respell a plain number for its column.  An integer may be written as 12.0,
 * but not as 1.23E+15, which is how a spreadsheet loses a long one's last
 * digits.
 */
static char *
fit_number(const Scd2ValueReader *reader, char *plain)
{
	char *point = strchr(plain, '.');

	if (reader->base_type == MONEYOID)
		return DatumGetCString(DirectFunctionCall1(
			cash_out,
			DirectFunctionCall1(
				numeric_cash,
				DirectFunctionCall3(numeric_in, CStringGetDatum(plain),
									ObjectIdGetDatum(InvalidOid),
									Int32GetDatum(-1)))));
	if (is_integer_type(reader->base_type) && point != NULL &&
		point[1 + strspn(point + 1, "0")] == '\0')
		*point = '\0';
	return plain;
}

/*
 * Dates.
 */

static bool
is_iso_date(const char *text)
{
	return count_digits(text) == 4 && text[4] == '-' &&
		   count_digits(text + 5) == 2 && text[7] == '-';
}

/* The day that a text stands for in this order, as YYYY-MM-DD; or NULL. */
static char *
day_in_order(const char *text, int order)
{
	char work[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int count;
	int result_type;
	struct pg_tm tm;
	fsec_t fsec;
	int zone;
	DateTimeErrorExtra extra;

	/* The server reads six digits year first, whatever the order. */
	if (count_digits(text) == 6 && order != DATEORDER_YMD)
		return NULL;
	DateOrder = order;
	if (ParseDateTime(text, work, sizeof(work), fields, types, MAXDATEFIELDS,
					  &count) != 0 ||
		DecodeDateTime(fields, types, count, &result_type, &tm, &fsec, &zone,
					   &extra) != 0 ||
		result_type != DTK_DATE)
		return NULL;
	return psprintf("%04d-%02d-%02d", tm.tm_year, tm.tm_mon, tm.tm_mday);
}

/* Does a date leave its century, and so the place of its year, unsaid? */
static bool
lacks_century(const char *text, const char *day)
{
	return strpbrk(text, DIGITS) != NULL &&
		   strstr(text, pnstrdup(day, 4)) == NULL;
}

/*
 * Choosing among notations.
 */

/* Read a value in each of these notations. */
static Meanings
meanings_in(const Scd2ValueReader *reader, const char *text, int notations)
{
	Meanings meanings = {0};

	for (int i = 0; i < MAX_NOTATIONS; i++)
	{
		if ((notations & (1 << i)) == 0)
			continue;
		if (reader->kind == SCD2_VALUE_DATE)
			meanings.of[i] = day_in_order(text, i);
		else if ((1 << i) & SCD2_ANY_DECIMAL_MARK)
			meanings.of[i] =
				plain_number(text, (1 << i) == SCD2_DECIMAL_POINT ? '.' : ',');
	}
	return meanings;
}

static int
fitting_notations(const Meanings *meanings)
{
	int fitting = 0;

	for (int i = 0; i < MAX_NOTATIONS; i++)
		if (meanings->of[i] != NULL)
			fitting |= 1 << i;
	return fitting;
}

/*
 * Read a value in the notations that are still possible, and rule out those
 * that it does not fit.  If it fits none of them, read it in the others.
 */
static Meanings
meanings_of(const Scd2ValueReader *reader, const char *text,
			Scd2Notations *known)
{
	Meanings meanings = meanings_in(reader, text, known->possible);

	if (fitting_notations(&meanings) == 0)
		meanings = meanings_in(reader, text, ~known->possible);
	if (fitting_notations(&meanings) != 0 && !known->given)
		known->possible &= fitting_notations(&meanings);
	return meanings;
}

/* Does every notation read this value alike?  This spares most the trial. */
static bool
is_plain(const Scd2ValueReader *reader, const char *text)
{
	if (reader->kind == SCD2_VALUE_DATE)
		return is_iso_date(text);
	return text[count_digits(text)] == '\0';
}

void
scd2_narrow_notations(const Scd2ValueReader *reader, const char *text,
					  Scd2Notations *known)
{
	if (!is_plain(reader, text))
		(void) meanings_of(reader, text, known);
}

/* The first of those notations that fit, if all give one meaning; else -1. */
static int
agreed_notation(const Meanings *meanings, int notations)
{
	int first = -1;

	for (int i = 0; i < MAX_NOTATIONS; i++)
	{
		if ((notations & (1 << i)) == 0 || meanings->of[i] == NULL)
			continue;
		if (first < 0)
			first = i;
		else if (strcmp(meanings->of[i], meanings->of[first]) != 0)
			return -1;
	}
	return first;
}

/* Raise an error about a value, with the arguments that would read it. */
static void
refuse_value(const Scd2ValueReader *reader, const char *text, int line,
			 const char *problem)
{
	static const char *const arguments[][MAX_NOTATIONS] = {
		[SCD2_VALUE_NUMBER] = {"decimal_mark => '.'", "decimal_mark => ','"},
		[SCD2_VALUE_DATE] = {[DATEORDER_YMD] = "date_order => 'YMD'",
							 [DATEORDER_DMY] = "date_order => 'DMY'",
							 [DATEORDER_MDY] = "date_order => 'MDY'"},
	};
	Meanings meanings = meanings_in(reader, text, ~0);
	StringInfo choices = makeStringInfo();

	for (int i = 0; i < MAX_NOTATIONS; i++)
		if (meanings.of[i] != NULL)
			appendStringInfo(choices, "%s%s for %s",
							 choices->len > 0 ? ", or " : "",
							 arguments[reader->kind][i], meanings.of[i]);
	ereport(ERROR,
			errcode(reader->kind == SCD2_VALUE_DATE ?
						ERRCODE_INVALID_DATETIME_FORMAT :
						ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("value \"%s\" in line %d, column \"%s\", %s", text, line,
				   NameStr(reader->attr->attname), problem),
			errhint("Pass %s.", choices->data));
}

/*
 * The notation in which to read a value that fits some; or -1 if that needs
 * more knowledge of the file.  A whole number has no usual one: "1.000" is no
 * more likely to be 1 than 1000.
 */
static int
choose_notation(const Scd2ValueReader *reader, const char *text, int line,
				const Meanings *meanings, const Scd2Notations *known,
				bool final)
{
	int chosen = agreed_notation(meanings, known->given ? known->possible : ~0);

	if (known->given && chosen < 0)
		refuse_value(reader, text, line, "is not written as the arguments say");
	if (chosen < 0 && final && known->possible != 0 &&
		strchr(text, '.') != NULL && !is_integer_type(reader->base_type))
		chosen = agreed_notation(meanings, known->usual);
	if (chosen < 0 && final)
		refuse_value(reader, text, line, "is ambiguous");

	if (chosen >= 0 && reader->kind == SCD2_VALUE_DATE && !known->given &&
		lacks_century(text, meanings->of[chosen]))
		refuse_value(reader, text, line, "does not say its century");
	return chosen;
}

/* Text with its accents composed, however the file's system stores them. */
static char *
composed(char *string)
{
	Datum value;
	Datum form;

	if (GetDatabaseEncoding() != PG_UTF8 || pg_is_ascii(string))
		return string;
	value = CStringGetTextDatum(string);
	form = CStringGetTextDatum("NFC");
	if (DatumGetBool(DirectFunctionCall2(unicode_is_normalized, value, form)))
		return string;
	return TextDatumGetCString(
		DirectFunctionCall2(unicode_normalize_func, value, form));
}

/*
 * A date inside an array or a range is left to the input function.  Unless an
 * order is given it is read year first, which refuses 03/04/2024.
 */
bool
scd2_read_value(Scd2ValueReader *reader, char *text, Scd2Notations *notations,
				bool final, int line, Datum *value)
{
	const Scd2Notations *dates = &notations[SCD2_VALUE_DATE];
	int order = dates->given ? pg_rightmost_one_pos32(dates->possible) :
							   DATEORDER_YMD;

	if (text != NULL && reader->kind == SCD2_VALUE_OTHER)
		text = composed(text);
	else if (text != NULL && !is_plain(reader, text))
	{
		Meanings meanings = meanings_of(reader, text, &notations[reader->kind]);

		if (fitting_notations(&meanings) != 0)
		{
			int chosen = choose_notation(reader, text, line, &meanings,
										 &notations[reader->kind], final);

			if (chosen < 0)
				return false;
			if (reader->kind == SCD2_VALUE_DATE)
				order = chosen;
			else
				text = fit_number(reader, meanings.of[chosen]);
		}
	}
	DateOrder = order;
	*value = InputFunctionCall(&reader->input, text, reader->ioparam,
							   reader->attr->atttypmod);
	return true;
}
