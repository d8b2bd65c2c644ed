/* Puts records that were gathered partition by partition into arrival order: by offset within a partition,
 * and by Kafka timestamp between partitions. Records that already come in that order keep it, ties included.
 * A lone record that is stamped over a day ahead of its neighbours takes the time of the one after it. */
#ifndef DUMPS_PARTITION_MERGE_H
#define DUMPS_PARTITION_MERGE_H

#include "base/resources.h"
#include "base/spool.h"
#include "wire/record.h"

struct partition_merge;

struct partition_merge *partition_merge_new(struct resources resources);
void partition_merge_free(struct partition_merge *merge);

/* Requires a partition. */
MUST_USE bool partition_merge_add(struct partition_merge *merge, const struct record *record,
                                  struct error *error);

/* For a topic, whose partitions each come in the order of their offsets and need not be kept to the end. Open
 * all of them before the first record. Of two records at one time, the lower partition's then comes first,
 * whichever was added first. */
void partition_merge_open(struct partition_merge *merge, int32_t partition);
void partition_merge_close(struct partition_merge *merge, int32_t partition);

/* Gives the records that no later one of an open partition can come before. */
MUST_USE bool partition_merge_give(struct partition_merge *merge, struct record_sink sink,
                                   struct error *error);

/* For a dump, once all is added. A record that was added twice, as by two dumps that overlap, is given once
 * and counted in `repeated`. Two different records at one offset are an error. */
MUST_USE bool partition_merge_drain(struct partition_merge *merge, struct record_sink sink, int64_t *repeated,
                                    struct error *error);

#endif
