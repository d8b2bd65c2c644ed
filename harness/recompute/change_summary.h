/* What a change stream holds beside rows, and the signs that the contract cannot judge it. */
#ifndef RECOMPUTE_CHANGE_SUMMARY_H
#define RECOMPUTE_CHANGE_SUMMARY_H

#include "events/event.h"
#include "recompute/dedup.h"

/* A zeroed one has seen no record. */
struct change_summary {
    int64_t without_row[OPERATION_COUNT]; /* by operation */
    int64_t without_row_count;
    bool keys_differ;        /* under upsert, some Kafka key does not spell its row's ID */
    bool is_unsplit;         /* a message has changes that no record stands for */
    struct buffer tables[2]; /* the first two that differ */
    struct truncates truncates;
};

/* Whether change_summary_add must see the event. It must also see the first of each run from one table. */
static inline bool change_summary_wants(const struct event *event)
{
    return event->change != NULL &&
           (operation_has_no_row(event->operation) || event->change->key_differs || event->change->has_more);
}

void change_summary_add(struct change_summary *summary, int64_t ordinal, const struct record *record,
                        const struct event *event);
void change_summary_free(struct change_summary *summary);

/* Tombstones name their rows by Kafka key alone, so where that is not the ID, it is what tells rows apart. */
static inline bool change_summary_goes_by_kafka_key(const struct change_summary *summary)
{
    return summary->keys_differ && summary->without_row[OPERATION_DELETE] > 0;
}

MUST_USE bool change_summary_check(const struct change_summary *summary, const struct input *input,
                                   struct error *error);
void change_summary_write_notes(const struct change_summary *summary, const struct input *input,
                                struct buffer *notes);

#endif
