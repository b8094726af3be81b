/*
 * reorder.h
 *		Putting closed versions in an order in which BRIN excludes most.
 */
#ifndef SCD2_ADMIN_REORDER_H
#define SCD2_ADMIN_REORDER_H

/* For a procedure: it commits after each batch. */
extern void scd2_reorder(Oid relid, int batch_size);

#endif /* SCD2_ADMIN_REORDER_H */
