/*
 * call.c
 *		The arguments and the result that the load functions have in common.
 */
#include "postgres.h"

#include "load/call.h"
#include "util/arguments.h"
#include "utils/builtins.h"

bool
scd2_logs_errors(FunctionCallInfo fcinfo, int argno)
{
	static const char *const words[] = {"raise", "log", NULL};

	return scd2_word_arg(fcinfo, argno, "on_error", words) != 0;
}

Datum
scd2_load_result(FunctionCallInfo fcinfo, const Scd2Load *load)
{
	Datum values[] = {
		CStringGetTextDatum(scd2_load_status_name(load->status)),
		Int64GetDatum(load->counts.inserted),
		Int64GetDatum(load->counts.updated),
		Int64GetDatum(load->counts.deleted),
		Int64GetDatum(load->counts.unchanged),
		Int64GetDatum(load->counts.skipped),
		load->message ? CStringGetTextDatum(load->message) : (Datum) 0,
	};
	bool nulls[lengthof(values)] = {false};

	nulls[lengthof(values) - 1] = load->message == NULL;
	return scd2_result_row(fcinfo, values, nulls, lengthof(values));
}
