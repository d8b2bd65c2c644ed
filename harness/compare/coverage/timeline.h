/* The input in one metric's time: what stretch of time each partition holds, and where records
 * cannot be read. */
#ifndef COMPARE_COVERAGE_TIMELINE_H
#define COMPARE_COVERAGE_TIMELINE_H

#include "compare/coverage/order.h"
#include "recompute/cell_table.h"
#include "recompute/offsets.h"

struct analysis;

/* Consecutive records of which most are malformed or of a rejected schema. */
struct unreadable_stretch {
    struct window times; /* it starts at TIME_NONE, or ends at INT64_MAX, where the snapshot does */
    int64_t records;     /* the unreadable ones */
    bool is_of_partition;
};

/* In a change stream an update may be of a row of any age, so the start of the snapshot is where new rows
 * show it to be. */
struct change_opening {
    int64_t records;
    int64_t reached_ms; /* up to the first insert; under upsert, over the first few records */
    bool is_over;
};

struct partition_timeline {
    struct change_opening opening;
    struct progress progress;
    struct extent extent;   /* set by timeline_finish */
    struct window skips;    /* the times around the offsets that it skips */
    int64_t uncommitted_ms; /* the least that its progress or an event was at, past the group's offset */
    struct unreadable_stretch run; /* `records` is the lead of its unreadable records over the readable */
};

struct timeline {
    const struct offsets *offsets;
    int64_t window_ms, step_ms;
    struct progress progress;
    struct change_opening opening;
    LIST(struct partition_timeline) partitions;
    bool order_is_stated; /* by offsets, and between partitions by timestamps; or by being a change stream */
    struct order_sample sample;
    int64_t first_stamp_ms;      /* the Kafka timestamp of the first readable record */
    struct window longest_pause; /* of at most a day; a longer one may come from a wrong clock */
    int64_t next_position;       /* leaving out the changes that hold no row */
    const struct input_summary *summary;
    const struct record_problems *problems;
    size_t next_bad_record;
    struct window unreadable_times; /* where the input was at the first and last unreadable records */
    struct unreadable_stretch unreadable_partitions; /* the partitions' runs that are as long as a window */
    struct {
        struct unreadable_stretch stretch;
        int64_t lead, greatest_lead; /* of unreadable records over readable ones */
        bool is_long;
    } run;

    /* Set by timeline_finish. */
    enum order order;
    struct extent extent;
    int64_t slowest_ms, slowest_believed_ms;    /* the least among partitions with data; else TIME_NONE */
    LIST(struct unreadable_stretch) unreadable; /* those as long as a window */
};

void timeline_init(struct timeline *timeline, const struct analysis *analysis, size_t input,
                   int64_t window_ms, int64_t allowed_ms);
void timeline_release(struct timeline *timeline);

/* Takes every entry in order. */
void timeline_add(struct timeline *timeline, const struct ledger_entry *entry);

/* Takes the order that its sample shows. */
void timeline_finish(struct timeline *timeline, enum order order);

/* The mean time between two events. Requires that there is one. */
static inline int64_t timeline_spacing_ms(const struct timeline *timeline)
{
    return (timeline->extent.reached_ms - timeline->extent.first_ms) / timeline->progress.count;
}

/* Whether this much time has room for more than a few events. */
static inline bool timeline_has_room(const struct timeline *timeline, int64_t room_ms)
{
    return room_ms > 2 * timeline_spacing_ms(timeline);
}

/* The event time that the input had reached at a Kafka timestamp. */
MUST_USE bool timeline_at_stamp(const struct comparison *comparison, int64_t stamp_ms, int64_t *time_ms,
                                struct error *error);

#endif
