/* The input's records as a query's truth sees them: in arrival order, each with whether it counts. */
#ifndef TRUTH_ARRIVALS_H
#define TRUTH_ARRIVALS_H

#include "recompute/ledger.h"

struct arrived_event {
    int64_t time_ms; /* TIME_NONE if it has none */
    int64_t kafka_ms;
    int32_t partition;
    uint16_t marks;
    uint8_t input;
    uint8_t class;      /* enum event_class */
    uint8_t dedup_role; /* enum dedup_role */
    bool counts, passes, aborted;
    uint64_t faults;
};

/* Gives the records in order, aborted ones last, each time that it is called. */
struct record_source {
    bool (*read)(void *context, struct record_sink sink, struct error *error);
    void *context;
};

struct arrivals {
    const struct contract *contract;
    struct record_source source;
    struct arrived_event *items; /* by ordinal */
    int64_t count;
};

/* Requires a settled ledger of the same records. Release it with free(arrivals.items). */
MUST_USE bool arrivals_read(struct arrivals *arrivals, const struct ledger *ledger,
                            struct record_source source, struct error *error);

typedef bool arrival_visitor(void *context, int64_t ordinal, const struct record *record,
                             const struct event *event, struct error *error);

/* Decodes each record that has a time and is of one of these inputs (a bit for each). */
MUST_USE bool arrivals_walk(const struct arrivals *arrivals, uint32_t inputs, arrival_visitor *visit,
                            void *context, struct error *error);

static inline bool arrival_is_of(const struct arrived_event *arrival, uint32_t inputs)
{
    return arrival->time_ms != TIME_NONE && (inputs >> arrival->input & 1) != 0;
}

#endif
