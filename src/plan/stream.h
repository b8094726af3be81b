/*
 * stream.h
 *		Planning transitions() so that it streams.
 */
#ifndef SCD2_PLAN_STREAM_H
#define SCD2_PLAN_STREAM_H

extern void scd2_stream_init(void);

#endif /* SCD2_PLAN_STREAM_H */
