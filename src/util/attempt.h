/*
 * attempt.h
 *		Trying work that there is a way to do without.
 */
#ifndef SCD2_UTIL_ATTEMPT_H
#define SCD2_UTIL_ATTEMPT_H

/*
 * Call a function in a subtransaction.  Return NULL if it succeeds; else undo
 * what it did and return its error.  The caller must raise a cancellation
 * again.
 */
extern ErrorData *scd2_catch(void (*function)(void *), void *arg);

/*
 * The same, but an error that a second try might not meet, such as a
 * cancellation, a deadlock or a full disk, is raised instead.
 */
extern ErrorData *scd2_attempt(void (*function)(void *), void *arg);

#endif /* SCD2_UTIL_ATTEMPT_H */
