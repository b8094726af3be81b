/*
 * prune.h
 *		Removing old versions by a table's retention.
 */
#ifndef SCD2_ADMIN_PRUNE_H
#define SCD2_ADMIN_PRUNE_H

/* It commits after each batch.  Returns false if the table is passed over. */
extern bool scd2_apply_retention(Oid relid, int batch_size);

#endif /* SCD2_ADMIN_PRUNE_H */
