/* The IDs that have been seen, and which event is kept for each. */
#ifndef REFERENCE_SEEN_IDS_H
#define REFERENCE_SEEN_IDS_H

#include "events/event.h"
#include "spec/input.h"

struct seen_id {
    int64_t first_seen_ms; /* the greatest event time of the stream, then */
    struct span kept; /* the kept event's rank, then what it added to the results; null under keep: first */
    /* In a change stream. */
    struct change_stamp stamp; /* of the change that is kept */
    bool saw_delete_last;
};

/* Zero it and set the input. */
struct seen_ids {
    const struct input *input;
    struct interner keys;
    LIST(struct seen_id) entries;
    struct interner changes; /* each row's, by their identity */
    uint32_t current;
    int64_t count;
    int64_t greatest_ms;
    struct buffer scratch;
    struct arena arena;
};

enum seen_id_kind {
    SEEN_ID_NEW,
    SEEN_ID_DUPLICATE,
    SEEN_ID_CORRECTION, /* it takes the place of the event that was kept */
};

/* Requires a well-formed event, or a delete. On SEEN_ID_CORRECTION, `contribution` is what was stored for the
 * event that was kept. */
enum seen_id_kind seen_ids_check(struct seen_ids *seen_ids, const struct record *record,
                                 const struct event *event, struct span *contribution);

/* What was stored for the row with this number, which becomes the one that was just checked. */
struct span seen_ids_select(struct seen_ids *seen_ids, uint32_t number);

/* Whether the change has been applied before, and so was sent again. It is noted as applied. */
bool seen_ids_repeats(struct seen_ids *seen_ids, uint32_t row, const struct change_stamp *stamp);

/* Makes the event that was just checked the one that is kept. */
void seen_ids_keep(struct seen_ids *seen_ids, const struct event *event, struct span contribution);
void seen_ids_free(struct seen_ids *seen_ids);

#endif
