#include "drill/snapshot.h"

#include <assert.h>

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
struct lane {
    struct buffer bytes;
    size_t head;
    struct record_trail written, taken;
};

struct snapshot {
    struct record_sink sink;
    LIST(struct send) sends;
    size_t head;           /* the oldest send that waits */
    uint64_t first_number; /* of sends.items[0] */
    LIST(struct send) strays;
    struct lane *lanes;
    int32_t lane_count;
    int64_t unread;
    int64_t swept_ms; /* the time of the last send that others' records were placed before */
};

struct snapshot *snapshot_new(int32_t partition_count, struct record_sink sink)
{
    struct snapshot *snapshot = memory_new(1, sizeof *snapshot);
    snapshot->sink = sink;
    snapshot->lanes = memory_new((size_t)partition_count, sizeof *snapshot->lanes);
    snapshot->lane_count = partition_count;
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot == NULL) {
        return;
    }
    for (int32_t i = 0; i < snapshot->lane_count; i++) {
        buffer_free(&snapshot->lanes[i].bytes);
    }
    free(snapshot->lanes);
    free(snapshot->sends.items);
    free(snapshot->strays.items);
    free(snapshot);
}

static uint64_t hash_content(const struct record *record)
{
    return span_hash(record->key) * 31 + span_hash(record->value);
}

void snapshot_add_send(struct snapshot *snapshot, const struct record *record)
{
    assert(record->partition >= 0 && record->partition < snapshot->lane_count);
    LIST_PUSH(snapshot->sends, (struct send){.sent = {record->partition, record->seen_ms},
                                             .marks = record->marks,
                                             .faults = record->faults,
                                             .content = hash_content(record)});
}

struct sent snapshot_add_report(struct snapshot *snapshot, const struct send_report *report)
{
    assert(report->number - snapshot->first_number < snapshot->sends.count);
    struct send *send = &snapshot->sends.items[report->number - snapshot->first_number];
    send->reported = true;
    send->outcome = report->outcome;
    send->offset = report->offset;
    return send->sent;
}

void snapshot_add_read(struct snapshot *snapshot, const struct record *record)
{
    assert(record->partition >= 0 && record->partition < snapshot->lane_count);
    struct lane *lane = &snapshot->lanes[record->partition];
    if (lane->head > lane->bytes.length / 2) {
        lane->bytes.length -= lane->head;
        memmove(lane->bytes.data, lane->bytes.data + lane->head, lane->bytes.length);
        lane->head = 0;
    }
    /* While it waits, its `faults` tell how many sends had been made when it was read. */
    struct record waiting = *record;
    waiting.faults = snapshot->first_number + snapshot->sends.count;
    record_pack(&lane->bytes, &waiting, &lane->written);
}

/* A lane's oldest record, and how the lane will stand once that is taken. */
struct front {
    struct lane *lane;
    struct record record;
    struct record_trail trail;
    size_t next_head;
};

static bool peek(struct lane *lane, struct front *front)
{
    if (lane->head == lane->bytes.length) {
        return false;
    }
    struct unpacker in = unpacker_of(span_after(buffer_span(&lane->bytes), lane->head));
    front->lane = lane;
    front->trail = lane->taken;
    record_unpack(&in, &front->record, &front->trail);
    front->next_head = (size_t)(in.at - lane->bytes.data);
    return true;
}

/* `send` is NULL for a record that is not ours. */
static bool give(struct snapshot *snapshot, struct front *front, const struct send *send, struct error *error)
{
    front->lane->head = front->next_head;
    front->lane->taken = front->trail;
    front->record.marks = send != NULL ? send->marks : MARK_FOREIGN;
    front->record.faults = send != NULL ? send->faults : 0;
    if (send != NULL) {
        front->record.seen_ms = send->sent.at_ms;
    }
    return snapshot->sink.take(snapshot->sink.context, &front->record, error);
}

static bool give_unclaimed(struct snapshot *snapshot, struct front *front, struct error *error)
{
    uint64_t content = snapshot->strays.count > 0 ? hash_content(&front->record) : 0;
    for (size_t i = 0; i < snapshot->strays.count; i++) {
        struct send stray = snapshot->strays.items[i];
        if (stray.sent.partition == front->record.partition && stray.content == content) {
            snapshot->strays.items[i] = snapshot->strays.items[--snapshot->strays.count];
            return give(snapshot, front, &stray, error);
        }
    }
    return give(snapshot, front, NULL, error);
}

enum placing {
    PLACED,
    WAITING,
    PLACING_FAILED
};

static enum placing place(struct snapshot *snapshot, const struct send *send, bool finishing,
                          struct error *error)
{
    if (!send->reported && !finishing) {
        return WAITING;
    }
    if (send->reported && send->outcome == SEND_FAILED) {
        return PLACED;
    }
    if (!send->reported || send->offset < 0) {
        LIST_PUSH(snapshot->strays, *send);
        return PLACED;
    }
    struct front front;
    while (peek(&snapshot->lanes[send->sent.partition], &front)) {
        if (front.record.offset == send->offset) {
            return give(snapshot, &front, send, error) ? PLACED : PLACING_FAILED;
        }
        if (front.record.offset > send->offset) {
            snapshot->unread++;
            return PLACED;
        }
        if (!give_unclaimed(snapshot, &front, error)) {
            return PLACING_FAILED;
        }
    }
    snapshot->unread += finishing;
    return finishing ? PLACED : WAITING;
}

/* With all the sends before this one placed, what was read before it was made is other producers', whose
 * order only the timestamps tell. */
static bool give_others(struct snapshot *snapshot, uint64_t send_number, struct error *error)
{
    for (;;) {
        struct front earliest = {0};
        struct front front;
        for (int32_t i = 0; i < snapshot->lane_count; i++) {
            if (peek(&snapshot->lanes[i], &front) && front.record.faults <= send_number &&
                (earliest.lane == NULL || front.record.timestamp_ms < earliest.record.timestamp_ms)) {
                earliest = front;
            }
        }
        if (earliest.lane == NULL) {
            return true;
        }
        if (!give_unclaimed(snapshot, &earliest, error)) {
            return false;
        }
    }
}

static bool advance(struct snapshot *snapshot, bool finishing, struct error *error)
{
    enum placing placing = PLACED;
    while (placing == PLACED && snapshot->head < snapshot->sends.count) {
        const struct send *send = &snapshot->sends.items[snapshot->head];
        /* Under steady traffic some send always waits. Looking at every lane once a millisecond is enough. */
        if (send->sent.at_ms != snapshot->swept_ms &&
            !give_others(snapshot, snapshot->first_number + snapshot->head, error)) {
            return false;
        }
        snapshot->swept_ms = send->sent.at_ms;
        placing = place(snapshot, send, finishing, error);
        snapshot->head += placing == PLACED;
    }
    if (snapshot->head > snapshot->sends.count / 2) {
        snapshot->sends.count -= snapshot->head;
        memmove(snapshot->sends.items, snapshot->sends.items + snapshot->head,
                snapshot->sends.count * sizeof *snapshot->sends.items);
        snapshot->first_number += snapshot->head;
        snapshot->head = 0;
    }
    return placing == WAITING || (placing == PLACED && give_others(snapshot, UINT64_MAX, error));
}

bool snapshot_advance(struct snapshot *snapshot, struct error *error)
{
    return advance(snapshot, false, error);
}

bool snapshot_finish(struct snapshot *snapshot, struct snapshot_losses *losses, struct error *error)
{
    bool ok = advance(snapshot, true, error);
    *losses = (struct snapshot_losses){snapshot->unread, (int64_t)snapshot->strays.count};
    return ok;
}

size_t snapshot_count_waiting(const struct snapshot *snapshot)
{
    return snapshot->sends.count - snapshot->head;
}
