/* What the pipeline wrote to its late or dead-letter topic, matched to the input records that it stands for.
 *
 * A side record is one record of such a topic. It stands for one input record, and names it in one of three
 * ways:
 *
 *     place    the partition and offset, in headers or members whose names end with those words
 *     bytes    the record's value, as the side record's own or in a member, plain or in base64
 *     fields   the event, or a member that is; it may leave fields out, but those it has must be the event's
 *
 * Several inputs share the topic, and each has a partition 0. So a place is sure only with its topic beside
 * it.
 */
#ifndef COMPARE_SIDE_TOPICS_H
#define COMPARE_SIDE_TOPICS_H

#include "events/decoders.h"
#include "packet/packet.h"

#define NO_SIDE_RECORD UINT32_MAX

/* A zeroed one is empty. */
struct side_topic {
    bool watched;
    bool is_borrowed; /* its keys and links are another's */
    int64_t records;
    bool holds_late_events;
    struct interner keys;           /* a way of naming, and a hash */
    LIST(struct side_chain) chains; /* for each key, its side records */
    LIST(struct side_link) links;
    LIST(struct side_record) side_records;
    struct interner claimants; /* ordinals */
    struct buffer scratch;
    struct arena arena;
};

MUST_USE bool side_topic_read(struct side_topic *topic, struct packet *packet, const char *stream,
                              const struct pipeline *pipeline, struct event_decoders *decoders,
                              struct error *error);

/* The same records, with a copy of the claims, for a reader that must not change the original. */
struct side_topic side_topic_borrow(const struct side_topic *original);
void side_topic_free(struct side_topic *topic);

/* A side record that names the record and that no record has claimed, or NO_SIDE_RECORD. The second takes
 * only one that gives its place. */
uint32_t side_topic_find(struct side_topic *topic, const struct record *record, const struct event *event);
uint32_t side_topic_find_by_place(struct side_topic *topic, const struct record *record,
                                  const struct event *event);

/* The last resort among several inputs: one that gives the record's place with no topic. */
uint32_t side_topic_find_by_unsure_place(struct side_topic *topic, const struct record *record,
                                         const struct event *event);

bool side_topic_is_claimed_by(const struct side_topic *topic, int64_t ordinal);

/* Whether the record has a side record: one from before, or this one if it is still unclaimed. */
bool side_topic_take(struct side_topic *topic, uint32_t side_record, int64_t ordinal);

/* How many side records are neither claimed nor a repeat of one that is. */
int64_t side_topic_count_unmatched(const struct side_topic *topic);

#endif
