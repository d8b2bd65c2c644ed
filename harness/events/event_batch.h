/* A few hundred records of one input, decoded into a column for each field.
 *
 * It holds only the usual events: accepted, with a row in each lookup, no object or list in a field, and no
 * number past 64 bits. Each is what event_decode gives. The caller takes the other records to that. */
#ifndef EVENTS_EVENT_BATCH_H
#define EVENTS_EVENT_BATCH_H

#include "events/event.h"
#include "wire/field_column.h"

struct event_batch {
    const struct input *input;
    struct record records[BATCH_ROWS]; /* the caller sets these, and their count */
    size_t count;
    bool is_usual[BATCH_ROWS];
    struct field_column
        *columns; /* by field index. In a usual row, they have units where an event has a number */
    struct batch_reading *reading;
};

/* Requires an input that is no change stream. Fails if a lookup table is unreadable. */
MUST_USE bool event_batch_new(struct event_batch **out, const struct input *input, struct error *error);
void event_batch_free(struct event_batch *batch);

/* The records' values lie in one piece of memory, which ends at `readable_end`. */
void event_batch_decode(struct event_batch *batch, const char *readable_end);

/* A usual row as an event, for whatever has no loop of its own. As after event_decoder_skip_texts, it is not
 * for showing. It lasts until the next batch. */
const struct event *event_batch_event(struct event_batch *batch, size_t row);

/* Among these usual rows, clears `passes` for each that the filter refuses. */
void event_batch_filter(struct event_batch *batch, const struct filter *filter, size_t begin, size_t end,
                        bool *passes);

#endif
