/* A guess at which events made which rows, from values that they share. It only says where to look: what it
 * suggests is tried on the query itself.
 *
 *     event   id=b-7  bidder=ann  at=10:02          a link joins a field to the column that holds its values;
 *                        |            |             the linked values make a signature, and the time picks
 *     row        bidder=ann   start=10:00  bids=4   among the rows that have it */
#ifndef EXPLAIN_ROWS_EVENT_LINKS_H
#define EXPLAIN_ROWS_EVENT_LINKS_H

#include "compare/rows/row_comparison.h"

enum event_mark {
    EVENT_BEHIND = 1 << 0,     /* it came behind the watermark */
    EVENT_DROPPABLE = 1 << 1,  /* by so much that a row with its own time had closed */
    EVENT_ON_PURPOSE = 1 << 2, /* a drill made it so */
    EVENT_ON_LATE_TOPIC = 1 << 3,
    EVENT_BEHIND_WRONG_CLOCK = 1 << 4, /* the watermark that it met came from an event dated days ahead */
    EVENT_DEAD_LETTERED = 1 << 5,
    EVENT_REPEATS = 1 << 6,       /* it has the ID and the time of an earlier event, and both count */
    EVENT_FIRST_VERSION = 1 << 7, /* of a row that was updated, and not deleted since */
    EVENT_AFTER_NEXT_ROW =
        1 << 8, /* droppable, and the first row dated after it had closed: its window, if it has one */
};

struct link {
    size_t field, column;
};

struct input_links {
    LIST(struct link) items;
    bool is_by_id; /* the one link is of the event's ID */
};

struct event_links {
    const struct row_comparison *rows;
    size_t width;           /* the most fields that an input has */
    uint64_t *values;       /* by ordinal, a fingerprint of each field */
    uint64_t *signatures;   /* by ordinal */
    int64_t *offsets;       /* by ordinal */
    int64_t *watermarks_ms; /* by ordinal: the furthest that it could have got before the event */
    uint16_t *marks;        /* by ordinal */
    struct input_links inputs[INPUTS_MAX];
    int time_column; /* FIELD_NONE if rows have no time at all */
};

/* Release it even if this fails. */
MUST_USE bool event_links_find(struct event_links *links, const struct row_comparison *rows,
                               struct error *error);
void event_links_release(struct event_links *links);

/* Whether a row with this time could have closed when the event came. */
bool event_links_came_after(const struct event_links *links, int64_t ordinal, int64_t row_time_ms);

/* Equal values have equal ones. Those of numbers add up as the numbers do, modulo 2^64. */
uint64_t event_links_fingerprint(struct span text);

/* Sets one for each column of the row. */
void event_links_read_row(const struct event_links *links, uint32_t key, const struct table_row *row,
                          uint64_t *values);
uint64_t event_links_row_signature(const struct event_links *links, size_t input, const uint64_t *values);

/* Whether a column of the key has the name of one of the event's fields, and another value. */
bool event_links_contradict(const struct event_links *links, int64_t ordinal, uint32_t key);

static inline const uint64_t *event_links_values(const struct event_links *links, int64_t ordinal)
{
    return &links->values[(size_t)ordinal * links->width];
}

struct signed_row {
    uint64_t signature;
    int64_t time_ms;
    uint32_t key;
    bool is_published;
};

/* The rows of an answer and the published ones, in the order of their signatures for one input. */
struct row_lookup {
    struct signed_row *items;
    size_t count, capacity;
};

void row_lookup_build(struct row_lookup *lookup, const struct event_links *links, size_t input,
                      const struct row_table *answer);

/* The rows that the event may have gone into: those of its signature, or if they have times, the nearest on
 * each side. Sets the first, and returns how many. */
size_t row_lookup_find(const struct row_lookup *lookup, const struct event_links *links, int64_t ordinal,
                       const struct signed_row **first);

#endif
