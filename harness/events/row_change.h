/* What a record of a change stream does to a row of its table. */
#ifndef EVENTS_ROW_CHANGE_H
#define EVENTS_ROW_CHANGE_H

#include "base/decimal.h"
#include "base/span.h"

enum operation {
    OPERATION_NONE, /* an ordinary event, or a malformed record */
    OPERATION_INSERT,
    OPERATION_SNAPSHOT, /* a row that was there before the stream began */
    OPERATION_UPDATE,   /* under upsert, every row */
    /* From here on, the record has no row and no event time. */
    OPERATION_DELETE,
    OPERATION_TOMBSTONE, /* for compaction, after a delete; it deletes the row if that has been compacted away
                          */
    OPERATION_TRUNCATE,
    OPERATION_CONTROL, /* DDL, a heartbeat, the bounds of a bootstrap, another table's change */
    OPERATION_COUNT
};

extern const char *const operation_names[];

static inline bool operation_has_no_row(enum operation operation)
{
    return operation >= OPERATION_DELETE;
}

/* When the database made a change, as far as the record says. */
struct change_stamp {
    int64_t time_ms;         /* TIME_NONE if it does not say */
    struct decimal position; /* in the database's log; null if it gives none that can be compared */
    bool is_unique;          /* no other change of the row has this stamp */
    uint64_t identity;       /* of the stamp, the operation and the contract's fields */
};

struct change_origin {
    struct change_stamp stamp;
    struct span table; /* null if the record names none */
    bool has_more;     /* its message holds further changes; see events/change_splitter.h */
    bool key_differs;  /* under upsert: it has a Kafka key, which does not spell its ID */
};

#endif
