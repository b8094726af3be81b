/*
 * clock.c
 *		A preloaded library that shifts the server's clock.
 *
 * The shift, in seconds, is the modification time of the file that SCD2_CLOCK
 * names, so a test can change it for all of a server's processes at once.
 *
 * The server reads the clock in a signal handler, so nothing here may allocate
 * memory.  libfaketime does, and now and then corrupts a backend's heap.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h> /* not sys/time.h, whose gettimeofday() varies */
#include <sys/stat.h>
#include <time.h>

static const char *shift_file;

/* Copy the file's name, before the server writes its process title over it. */
__attribute__((constructor)) static void
find_shift_file(void)
{
	const char *name = getenv("SCD2_CLOCK");

	shift_file = name != NULL ? strdup(name) : NULL;
}

int
gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
	int saved_errno = errno;
	struct timespec now;
	struct stat shift;

	if (clock_gettime(CLOCK_REALTIME, &now) != 0)
		return -1;
	if (shift_file != NULL && stat(shift_file, &shift) == 0)
		now.tv_sec += shift.st_mtime;
	tv->tv_sec = now.tv_sec;
	tv->tv_usec = now.tv_nsec / 1000;
	errno = saved_errno;
	return 0;
}
