/*
 * borrow.h
 *		Running one command with a superuser's rights, and no function.
 */
#ifndef SCD2_UTIL_BORROW_H
#define SCD2_UTIL_BORROW_H

extern void scd2_run_borrowed(const char *sql, Oid owner);

#endif /* SCD2_UTIL_BORROW_H */
