/* About how many bytes of a partition lie past an offset, never fewer than there are. It is for the embedded
 * cluster, where our sends are a partition's only records and so take the offsets 0, 1, 2... */
#ifndef DRILL_GAUGE_H
#define DRILL_GAUGE_H

#include "codec/record.h"

/* A zeroed gauge is empty. */
struct gauge {
    int64_t records;
    int64_t bytes;
    LIST(struct gauge_mark) marks;
    size_t passed; /* how many marks the reader is past */
};

void gauge_add(struct gauge *gauge, const struct record *record);

/* The offset must not fall from one call to the next. */
int64_t gauge_bytes_from(struct gauge *gauge, int64_t offset);
void gauge_free(struct gauge *gauge);

#endif
