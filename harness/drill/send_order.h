/* Puts the input, as it is read back from Kafka, into the order in which it was sent.
 *
 *     sends, oldest first:   p0@0  p1@0  p0@2  p1@?      the offsets come from the delivery reports
 *     read back, p0:         0  1  2                     1 is not ours: it goes before 2, marked foreign
 *     read back, p1:         0
 *
 * The bytes are always Kafka's. A send gives its record only its place, its marks and its faults. A send with
 * no known offset is recognised by its content, if it turns up. */
#ifndef DRILL_SEND_ORDER_H
#define DRILL_SEND_ORDER_H

#include "kafka/producer.h"
#include "spec/partition_index.h"

struct sent {
    size_t partition; /* by its index */
    int64_t at_ms;
};

/* What the recorded input lacks. */
struct send_order_losses {
    int64_t unread;     /* acknowledged, and never read back */
    int64_t unresolved; /* of unknown fate, and never read back */
};

struct send_order;

struct send_order *send_order_new(struct partition_index partitions, struct record_sink sink);
void send_order_free(struct send_order *order);

/* Call it before each send, so that both number them alike. The record's seen_ms is the time of sending. */
void send_order_add_send(struct send_order *order, const struct record *record);
struct sent send_order_add_report(struct send_order *order, const struct send_report *report);

/* Each partition's records must come in the order of their offsets. */
void send_order_add_read(struct send_order *order, const struct record *record);

/* Gives the sink every record whose place is known. */
MUST_USE bool send_order_advance(struct send_order *order, struct error *error);

/* Gives the sink all the rest, since nothing more will be read. */
MUST_USE bool send_order_finish(struct send_order *order, struct send_order_losses *losses,
                                struct error *error);

/* How many sends wait for their place. */
size_t send_order_count_waiting(const struct send_order *order);

#endif
