/* An input record that bears on a cell: it counts there, or a pipeline might wrongly count it there. */
#ifndef COMPARE_CELL_RECORD_H
#define COMPARE_CELL_RECORD_H

#include "base/decimal.h"

enum record_role {
    /* Each record has one of these. */
    ROLE_COUNTED = 1 << 0,
    ROLE_DUPLICATE = 1 << 1,
    ROLE_SUPERSEDED = 1 << 2,
    ROLE_FILTERED = 1 << 3,
    ROLE_MALFORMED = 1 << 4,
    ROLE_ABORTED = 1 << 5,
    /* When it came, the watermark could have passed: */
    ROLE_LATE = 1 << 6,           /* the window's end */
    ROLE_PAST_ALLOWED = 1 << 7,   /* the allowed lateness too */
    ROLE_DROPPABLE = 1 << 8,      /* the point at which the policy allows dropping it */
    ROLE_ON_PURPOSE = 1 << 9,     /* a drill made it late, so its loss is outside max_dropped */
    ROLE_ON_LATE_TOPIC = 1 << 10, /* the late topic names it */
    ROLE_DEAD_LETTERED = 1 << 11,
    ROLE_HAS_DUPLICATES = 1 << 12,
    ROLE_CORRECTS = 1 << 13,
    ROLE_RETRACTED_LATE = 1 << 14, /* superseded, and its lateness is that of its correction */
    ROLE_FORGOTTEN = 1 << 15,      /* a duplicate that counts, as it came after dedup.within */
    ROLE_IN_ORDER = 1 << 16,       /* it trails its own partition by less than the allowed lateness */
    ROLE_OVERTAKEN = 1 << 23,      /* some partition had passed its window and the allowed lateness */
    /* In a change stream. */
    ROLE_DELETED = 1 << 20, /* superseded by a delete */
    ROLE_UPDATE = 1 << 21,
    ROLE_REPLACED_IN_TIME = 1 << 22, /* superseded within the allowed lateness */
    /* What the explanation has found so far. */
    ROLE_IN_RUN = 1 << 24,  /* of offsets, which makes the whole difference of several cells */
    ROLE_CLEARED = 1 << 25, /* the cell's findings name other events, and not this one */
};

enum {
    TRAITS_MAX = 14
};

enum event_order {
    BY_PARTITION,
    BY_ARRIVAL,
    EVENT_ORDERS
};

struct cell_record {
    int64_t ordinal;
    uint64_t identity; /* shared by the duplicates and versions of an event */
    const char *name;
    const struct decimal *values;
    int64_t time_ms;
    int64_t offset;
    uint32_t side_record; /* on the late topic, if it may be its own */

    int32_t partition;
    uint32_t lane;
    unsigned roles;
    uint32_t filter_kind;                /* tells apart the values of the fields that filters look at */
    uint32_t traits[TRAITS_MAX];         /* numbers of explain/traits.h; INTERNER_ABSENT where unused */
    uint32_t right_before[EVENT_ORDERS]; /* how many events of right cells came before it */
    uint32_t finding;                    /* the index of the one that names it, plus one */
    int64_t watermark_ms;                /* when it came */
    int64_t moved_by;                    /* the ordinal of the event that had moved the watermark there */
};

#endif
