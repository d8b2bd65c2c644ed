#include "drill/send_order.h"

#include <assert.h>

#include "base/tournament.h"

struct send {
    struct sent sent;
    bool reported;
    enum send_outcome outcome;
    uint32_t marks;
    uint64_t faults;
    uint64_t content;
    int64_t offset;
};

/* One partition's packed records that were read and have yet to be placed. */
struct read_queue {
    struct buffer bytes;
    size_t head;
    struct record_trail written, taken;
};

struct send_order {
    struct record_sink sink;
    LIST(struct send) sends;
    size_t head;           /* the oldest send that waits */
    uint64_t first_number; /* of sends.items[0] */
    LIST(struct send) unresolved;
    struct read_queue *queues;
    struct partition_index partitions;
    size_t queued;
    struct tournament others; /* the queues that emit_others may take from, by timestamp */
    int64_t unread;
    int64_t others_placed_ms; /* the time of the last send that others' records were placed before */
};

struct send_order *send_order_new(struct partition_index partitions, struct record_sink sink)
{
    struct send_order *order = memory_new(1, sizeof *order);
    order->sink = sink;
    order->queues = memory_new(partition_index_count(&partitions), sizeof *order->queues);
    order->partitions = partitions;
    return order;
}

void send_order_free(struct send_order *order)
{
    if (order == NULL) {
        return;
    }
    for (size_t i = 0; i < partition_index_count(&order->partitions); i++) {
        buffer_free(&order->queues[i].bytes);
    }
    free(order->queues);
    tournament_free(&order->others);
    free(order->sends.items);
    free(order->unresolved.items);
    free(order);
}

static size_t index_of(const struct send_order *order, const struct record *record)
{
    assert(partition_index_has(&order->partitions, record->input, record->partition));
    return partition_index_find(&order->partitions, record->input, record->partition);
}

static uint64_t hash_content(const struct record *record)
{
    return span_hash(record->key) * 31 + span_hash(record->value);
}

void send_order_add_send(struct send_order *order, const struct record *record)
{
    LIST_PUSH(order->sends, (struct send){.sent = {index_of(order, record), record->seen_ms},
                                          .marks = record->marks,
                                          .faults = record->faults,
                                          .content = hash_content(record)});
}

struct sent send_order_add_report(struct send_order *order, const struct send_report *report)
{
    assert(report->number - order->first_number < order->sends.count);
    struct send *send = &order->sends.items[report->number - order->first_number];
    send->reported = true;
    send->outcome = report->outcome;
    send->offset = report->offset;
    return send->sent;
}

void send_order_add_read(struct send_order *order, const struct record *record)
{
    struct read_queue *queue = &order->queues[index_of(order, record)];
    if (queue->head > queue->bytes.length / 2) {
        queue->bytes.length -= queue->head;
        memmove(queue->bytes.data, queue->bytes.data + queue->head, queue->bytes.length);
        queue->head = 0;
    }
    /* While it waits, its `faults` tell how many sends had been made when it was read. */
    struct record waiting = *record;
    waiting.faults = order->first_number + order->sends.count;
    record_pack(&queue->bytes, &waiting, &queue->written);
    order->queued++;
}

/* A queue's oldest record, and the queue's state once that is taken. */
struct queue_head {
    struct read_queue *queue;
    struct record record;
    struct record_trail trail;
    size_t next_head;
};

static bool peek(struct read_queue *queue, struct queue_head *next)
{
    if (queue->head == queue->bytes.length) {
        return false;
    }
    struct unpacker in = unpacker_of(span_after(buffer_span(&queue->bytes), queue->head));
    next->queue = queue;
    next->trail = queue->taken;
    record_unpack(&in, &next->record, &next->trail);
    next->next_head = (size_t)(in.at - queue->bytes.data);
    return true;
}

/* `send` is NULL for a record that is not ours. */
static bool emit(struct send_order *order, struct queue_head *next, const struct send *send,
                 struct error *error)
{
    order->queued--;
    next->queue->head = next->next_head;
    next->queue->taken = next->trail;
    next->record.marks = send != NULL ? send->marks : MARK_FOREIGN;
    next->record.faults = send != NULL ? send->faults : 0;
    if (send != NULL) {
        next->record.seen_ms = send->sent.at_ms;
    }
    return order->sink.take(order->sink.context, &next->record, error);
}

static bool emit_unmatched(struct send_order *order, struct queue_head *next, struct error *error)
{
    uint64_t content = order->unresolved.count > 0 ? hash_content(&next->record) : 0;
    for (size_t i = 0; i < order->unresolved.count; i++) {
        struct send send = order->unresolved.items[i];
        if (send.sent.partition == index_of(order, &next->record) && send.content == content) {
            order->unresolved.items[i] = order->unresolved.items[--order->unresolved.count];
            return emit(order, next, &send, error);
        }
    }
    return emit(order, next, NULL, error);
}

enum placing {
    PLACED,
    WAITING,
    PLACING_FAILED
};

static enum placing place(struct send_order *order, const struct send *send, bool finishing,
                          struct error *error)
{
    if (!send->reported && !finishing) {
        return WAITING;
    }
    if (send->reported && send->outcome == SEND_FAILED) {
        return PLACED;
    }
    if (!send->reported || send->offset < 0) {
        LIST_PUSH(order->unresolved, *send);
        return PLACED;
    }
    struct queue_head next;
    while (peek(&order->queues[send->sent.partition], &next)) {
        if (next.record.offset == send->offset) {
            return emit(order, &next, send, error) ? PLACED : PLACING_FAILED;
        }
        if (next.record.offset > send->offset) {
            order->unread++;
            return PLACED;
        }
        if (!emit_unmatched(order, &next, error)) {
            return PLACING_FAILED;
        }
    }
    order->unread += finishing;
    return finishing ? PLACED : WAITING;
}

static bool was_read_before(struct read_queue *queue, uint64_t send_number, struct queue_head *next)
{
    return peek(queue, next) && next->record.faults <= send_number;
}

/* With all the sends before this one placed, what was read before it was made is other producers', whose
 * order only the timestamps tell. */
static bool emit_others(struct send_order *order, uint64_t send_number, struct error *error)
{
    struct queue_head next;
    for (size_t i = 0; order->queued > 0 && i < partition_index_count(&order->partitions); i++) {
        if (was_read_before(&order->queues[i], send_number, &next)) {
            tournament_set(&order->others, i, next.record.timestamp_ms);
        }
    }
    for (size_t i = 0; tournament_first(&order->others, &i);) {
        if (was_read_before(&order->queues[i], send_number, &next) && !emit_unmatched(order, &next, error)) {
            return false;
        }
        if (was_read_before(&order->queues[i], send_number, &next)) {
            tournament_set(&order->others, i, next.record.timestamp_ms);
        } else {
            tournament_remove(&order->others, i);
        }
    }
    return true;
}

static bool advance(struct send_order *order, bool finishing, struct error *error)
{
    enum placing placing = PLACED;
    while (placing == PLACED && order->head < order->sends.count) {
        const struct send *send = &order->sends.items[order->head];
        /* Under steady traffic some send always waits. Looking at every queue once a millisecond is
         * enough. */
        if (send->sent.at_ms != order->others_placed_ms &&
            !emit_others(order, order->first_number + order->head, error)) {
            return false;
        }
        order->others_placed_ms = send->sent.at_ms;
        placing = place(order, send, finishing, error);
        order->head += placing == PLACED;
    }
    if (order->head > order->sends.count / 2) {
        order->sends.count -= order->head;
        memmove(order->sends.items, order->sends.items + order->head,
                order->sends.count * sizeof *order->sends.items);
        order->first_number += order->head;
        order->head = 0;
    }
    return placing == WAITING || (placing == PLACED && emit_others(order, UINT64_MAX, error));
}

bool send_order_advance(struct send_order *order, struct error *error)
{
    return advance(order, false, error);
}

bool send_order_finish(struct send_order *order, struct send_order_losses *losses, struct error *error)
{
    bool ok = advance(order, true, error);
    *losses = (struct send_order_losses){order->unread, (int64_t)order->unresolved.count};
    return ok;
}

size_t send_order_count_waiting(const struct send_order *order)
{
    return order->sends.count - order->head;
}
