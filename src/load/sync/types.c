/*
 * types.c
 *		Fitting a source column's type into a target column's.
 *
 * A type is widened only within its family: numbers, strings, times.  Across
 * families the target's type stands and values are converted to it, so a CSV
 * file staged as text does not turn every column into text.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "load/sync/sync.h"
#include "parser/parse_coerce.h"
#include "util/names.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#define UNLIMITED(type) ((Scd2Type){(type), -1})

Scd2Type
scd2_base_type(Form_pg_attribute attr)
{
	Scd2Type type = {.typmod = attr->atttypmod};

	type.oid = getBaseTypeAndTypmod(attr->atttypid, &type.typmod);
	return type;
}

/* The higher of two limits, where -1 means none. */
static int32
longer(int32 a, int32 b)
{
	return a < 0 || b < 0 ? -1 : Max(a, b);
}

/* The most digits that an integer type holds, or 0 for another type. */
static int
integer_digits(Oid type)
{
	return type == INT2OID ? 5 :
		   type == INT4OID ? 10 :
		   type == INT8OID ? 19 :
							 0;
}

static bool
is_exact_number(Oid type)
{
	return type == NUMERICOID || integer_digits(type) > 0;
}

/* The digits before and after the point.  False if there is no limit. */
static bool
number_limits(Scd2Type type, int *whole, int *scale)
{
	int32 bits = type.typmod - (int32) VARHDRSZ;

	*whole = integer_digits(type.oid);
	*scale = 0;
	if (type.oid != NUMERICOID)
		return true;
	if (bits < 0)
		return false;

	/* The scale is a signed number of eleven bits. */
	*scale = (bits & 0x3ff) - (bits & 0x400);
	*whole = (bits >> 16) - *scale;
	return true;
}

/* The integer or numeric type with enough digits on both sides of the point. */
static Scd2Type
wider_exact_number(Scd2Type target, Scd2Type source)
{
	int whole[2];
	int scale[2];
	int precision;

	if (!number_limits(target, &whole[0], &scale[0]) ||
		!number_limits(source, &whole[1], &scale[1]))
		return UNLIMITED(NUMERICOID);
	if (target.oid != NUMERICOID && source.oid != NUMERICOID)
		return whole[0] >= whole[1] ? target : source;
	if (whole[0] >= whole[1] && scale[0] >= scale[1])
		return target;

	scale[0] = Max(scale[0], scale[1]);
	precision = Max(whole[0], whole[1]) + scale[0];
	if (precision > NUMERIC_MAX_PRECISION)
		return UNLIMITED(NUMERICOID);
	return (Scd2Type){NUMERICOID,
					  ((precision << 16) | (scale[0] & 0x7ff)) + VARHDRSZ};
}

/* For an exact target.  float8 holds every int4, but not every int8. */
static Scd2Type
wider_number(Scd2Type target, Scd2Type source)
{
	if (is_exact_number(source.oid))
		return wider_exact_number(target, source);
	if (source.oid != FLOAT4OID && source.oid != FLOAT8OID)
		return target;
	return UNLIMITED(target.oid == INT2OID || target.oid == INT4OID ?
						 FLOAT8OID :
						 NUMERICOID);
}

static Scd2Type
wider_string(Scd2Type target, Scd2Type source)
{
	if (target.typmod < 0)
		return target;
	if ((source.oid != VARCHAROID && source.oid != BPCHAROID) ||
		source.typmod < 0)
		return UNLIMITED(TEXTOID);
	return (Scd2Type){target.oid, Max(target.typmod, source.typmod)};
}

static bool
is_timestamp(Oid type)
{
	return type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static Scd2Type
wider_scalar(Scd2Type target, Scd2Type source)
{
	if (is_exact_number(target.oid))
		return wider_number(target, source);
	if (target.oid == VARCHAROID || target.oid == BPCHAROID)
		return wider_string(target, source);
	if ((target.oid == FLOAT4OID && source.oid == FLOAT8OID) ||
		(target.oid == DATEOID && is_timestamp(source.oid)))
		return source;

	if ((is_timestamp(target.oid) && is_timestamp(source.oid)) ||
		(target.oid == source.oid &&
		 (target.oid == TIMEOID || target.oid == TIMETZOID ||
		  target.oid == VARBITOID)))
		target.typmod = longer(target.typmod, source.typmod);
	else if (target.oid == INTERVALOID && source.oid == INTERVALOID &&
			 target.typmod != source.typmod)
		target.typmod = -1;
	return target;
}

/* The type of an array's elements, which have its typmod. */
static Scd2Type
element_of(Scd2Type type)
{
	return (Scd2Type){get_element_type(type.oid), type.typmod};
}

Scd2Type
scd2_wider_type(Scd2Type target, Scd2Type source)
{
	Scd2Type element;

	if (!type_is_array(target.oid) || !type_is_array(source.oid))
		return wider_scalar(target, source);

	element = wider_scalar(element_of(target), element_of(source));
	if (element.oid != get_element_type(target.oid))
		target.oid = get_array_type(element.oid);
	return (Scd2Type){target.oid, element.typmod};
}

bool
scd2_can_convert(Scd2Type source, Scd2Type target)
{
	Oid scalar = type_is_array(source.oid) ? get_element_type(source.oid) :
											 source.oid;

	return can_coerce_type(1, &source.oid, &target.oid,
						   TypeCategory(scalar) == TYPCATEGORY_STRING ?
							   COERCION_EXPLICIT :
							   COERCION_ASSIGNMENT);
}

/* Might an explicit cast cut a string to length?  It does so in silence. */
static bool
cast_may_cut(Scd2Type from, Scd2Type to)
{
	Oid scalar = type_is_array(to.oid) ? get_element_type(to.oid) : to.oid;
	Scd2Type wider;

	if (scalar == BITOID || scalar == VARBITOID)
		return true;
	if (scalar != VARCHAROID && scalar != BPCHAROID)
		return false;
	wider = scd2_wider_type(to, from);
	return type_is_array(from.oid) != type_is_array(to.oid) ||
		   wider.oid != to.oid || wider.typmod != to.typmod;
}

/*
 * SQL that converts a value.  Where a cast may cut, the length is left to the
 * INSERT or UPDATE, which raises an error.  But char(n) must be padded before
 * it is compared, so its length function is called here, as an assignment would
 * call it.
 */
char *
scd2_conversion_sql(const char *value, Scd2Type from, Scd2Type to)
{
	bool may_cut = cast_may_cut(from, to);
	char *cast =
		psprintf("%s::%s", value,
				 scd2_qualified_type(to.oid, may_cut ? -1 : to.typmod));

	if (may_cut && to.oid == BPCHAROID)
		return psprintf("pg_catalog.bpchar(%s, %d, false)", cast, to.typmod);
	return cast;
}
