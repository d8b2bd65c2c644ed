/* What the offsets of one input's records show: where some are skipped, and which the pipeline's group has
 * yet to commit. Records are named by their positions in that input, as entries are. */
#ifndef RECOMPUTE_OFFSETS_H
#define RECOMPUTE_OFFSETS_H

#include "packet/facts.h"
#include "spec/input.h"

struct partition_offsets {
    int64_t next;
    int64_t committed; /* INT64_MAX if it is not known */
    int64_t skipped, first_skipped;
    int64_t previous;                /* the position of its latest record */
    int64_t before_skip, after_skip; /* of the records before the first skip and after the last */
    int64_t uncommitted, first_uncommitted;
};

/* Zeroed, it has taken no record. Release it with free(offsets.partitions.items). */
struct offsets {
    LIST(struct partition_offsets) partitions;
    int64_t records;
    bool any_absent; /* a record has no real offset */
};

/* Before any record: takes the group's offsets from the facts. */
void offsets_set_committed(struct offsets *offsets, const struct input *input, const struct facts *facts);

/* Takes every input record in order. `offset` is -1 if it has none. */
void offsets_add(struct offsets *offsets, int32_t partition, int64_t offset);

/* A line for each partition that skips offsets. */
void offsets_write_notes(const struct offsets *offsets, const struct input *input, struct buffer *notes);

#endif
