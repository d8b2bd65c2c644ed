#include "traffic/row_changes.h"

#include "traffic/edit.h"

enum {
    ROWS_MAX = 250000, /* that are remembered; later ones are never changed */
    RECENT_ROWS = 32
};

/* The shares of new rows that bring a change, and of the changes that are deletes. */
#define CHANGE_SHARE 0.25
#define DELETE_SHARE 0.3
/* The share of a row's other fields to which an update gives new values. */
#define FIELD_SHARE 0.7

struct sent_change {
    struct step send;
    struct sent_change *next;
};

struct held_row {
    struct sent_change *first, *last;
    const struct step *state; /* the last change that gave it values */
    int64_t changed_ms;
    bool is_deleted;
};

struct recent_rows {
    uint32_t rows[RECENT_ROWS];
    size_t count;
};

struct row_changes {
    struct plan_state *plan;
    struct input_plan *from;
    struct random random;
    struct interner keys;
    LIST(struct held_row) rows;
    struct recent_rows *recent; /* by partition */
    struct buffer key;
    struct arena arena, scratch;
};

struct row_changes *row_changes_new(struct plan_state *plan, struct input_plan *from)
{
    struct row_changes *changes = memory_new(1, sizeof *changes);
    *changes = (struct row_changes){
        plan, from,
        random_seeded((uint64_t)plan->setup->scenario->seed, SEED_STREAM_ROW_CHANGES + from->input->index),
        .recent = memory_new((size_t)from->partition_count, sizeof *changes->recent)};
    return changes;
}

void row_changes_free(struct row_changes *changes)
{
    if (changes != NULL) {
        interner_free(&changes->keys);
        free(changes->rows.items);
        free(changes->recent);
        buffer_free(&changes->key);
        arena_free(&changes->arena);
        arena_free(&changes->scratch);
        free(changes);
    }
}

static struct step copy_send(struct arena *arena, const struct step *send)
{
    struct step copy = *send;
    copy.record.key = arena_span(arena, send->record.key);
    copy.record.value = arena_span(arena, send->record.value);
    copy.record.headers = arena_span(arena, send->record.headers);
    return copy;
}

static struct value *copy_values(struct row_changes *changes, const struct event *event)
{
    struct value *values = arena_new(&changes->scratch, event->input->field_count, sizeof *values);
    for (size_t i = 0; i < event->input->field_count; i++) {
        values[i] =
            value_is_null(&event->values[i])
                ? (struct value){VALUE_NULL}
                : (struct value){event->values[i].kind, arena_span(&changes->scratch, event->values[i].text)};
    }
    return values;
}

static bool send_for_row(struct row_changes *changes, struct held_row *row, const struct step *send,
                         bool deletes, struct error *error)
{
    struct sent_change *sent = arena_new(&changes->arena, 1, sizeof *sent);
    sent->send = copy_send(&changes->arena, send);
    *(row->last != NULL ? &row->last->next : &row->first) = sent;
    row->last = sent;
    row->state = deletes ? row->state : &sent->send;
    row->is_deleted = deletes;
    return plan_state_emit(changes->plan, &sent->send, error);
}

/* `like` gives the marks, the Kafka timestamp and the new event time. With no values, the row is deleted. */
static bool change_row(struct row_changes *changes, struct held_row *row, const struct value *before,
                       const struct value *after, struct step like, struct error *error)
{
    /* Maxwell dates a change by the second. */
    row->changed_ms = GREATER(changes->plan->clock_ms, row->changed_ms + SECOND_MS);
    like.record.partition = row->state->record.partition;
    if (!generator_write_change(changes->from->generator, row->is_deleted ? NULL : before, after,
                                row->changed_ms, &like.record, error)) {
        return false;
    }
    like.record.key = row->state->record.key;
    if (!send_for_row(changes, row, &like, after == NULL, error)) {
        return false;
    }
    like.record.value = (struct span){0};
    return after != NULL || changes->from->input->changes != CHANGES_DEBEZIUM ||
           send_for_row(changes, row, &like, true, error);
}

static bool read_state(struct row_changes *changes, const struct held_row *row, struct value **values,
                       struct error *error)
{
    struct event event;
    bool ok = event_decode(changes->from->decoder, &row->state->record, &event, error);
    *values = ok ? copy_values(changes, &event) : NULL;
    return ok;
}

/* Half of the allowed lateness is left as a margin, as for events that are merely out of order. */
static bool is_in_time(const struct row_changes *changes, const struct held_row *row, int64_t now_ms)
{
    const struct plan_state *plan = changes->plan;
    bool in_time = true;
    for (size_t i = 0; i < plan->contract->metric_count; i++) {
        const struct metric *metric = &plan->contract->metrics[i];
        int64_t time_ms =
            metric->clock == CLOCK_PROCESSING ? row->state->record.timestamp_ms : row->state->event_time_ms;
        if (!metric_reads(metric, changes->from->input)) {
            continue;
        }
        bool has_own_time = metric->query != NULL && metric->query->time != NULL;
        in_time &=
            time_ms != TIME_NONE &&
            (has_own_time ? time_ms + 1 : grid_end(&metric->grid, grid_first(&metric->grid, time_ms))) +
                    metric->lateness.allowed_ms / 2 >
                now_ms;
    }
    return in_time;
}

/* The new values are those of the row that is about to be inserted. */
static bool change_recent_row(struct row_changes *changes, const struct step *insert,
                              const struct value *fresh, struct error *error)
{
    const struct input *input = changes->from->input;
    const struct recent_rows *recent = &changes->recent[insert->record.partition];
    if (recent->count == 0 || insert->record.faults != 0 || insert->record.marks != 0 ||
        !random_chance(&changes->random, CHANGE_SHARE)) {
        return true;
    }
    struct held_row *row =
        &changes->rows
             .items[recent->rows[random_below(&changes->random, LESSER(recent->count, RECENT_ROWS))]];
    struct value *before = NULL;
    if (!is_in_time(changes, row, GREATER(changes->plan->latest_ms, insert->event_time_ms))) {
        return true;
    }
    if (!read_state(changes, row, &before, error)) {
        return false;
    }
    struct step like = *insert;
    like.event_time_ms = row->state->event_time_ms;
    if (!row->is_deleted && random_chance(&changes->random, DELETE_SHARE)) {
        return change_row(changes, row, before, NULL, like, error);
    }
    struct value *after = arena_copy(&changes->scratch, before, input->field_count, sizeof *after);
    for (int i = 0; i < (int)input->field_count; i++) {
        bool may_change = i == input->time ||
                          (!edit_is_structural(changes->from, i) && input->fields[i].refers.node == NULL);
        if (may_change && (random_chance(&changes->random, FIELD_SHARE) ||
                           strcmp(input->fields[i].path, "@timestamp") == 0)) {
            after[i] = fresh[i];
            like.event_time_ms = i == input->time ? insert->event_time_ms : like.event_time_ms;
        }
    }
    return change_row(changes, row, before, after, like, error);
}

static bool send_known_row(struct row_changes *changes, struct held_row *row, const struct step *send,
                           const struct value *values, struct error *error)
{
    const struct sent_change *sent = row->first;
    while (sent != NULL && !span_equal(sent->send.record.value, send->record.value)) {
        sent = sent->next;
    }
    if (sent == NULL) {
        struct value *before = NULL;
        return read_state(changes, row, &before, error) &&
               change_row(changes, row, before, values, *send, error);
    }
    bool ok = true;
    for (; ok && sent != NULL; sent = sent->next) {
        struct step again = sent->send;
        again.record.marks = send->record.marks;
        again.record.faults = send->record.faults;
        again.record.timestamp_ms = send->record.timestamp_ms;
        ok = plan_state_emit(changes->plan, &again, error);
    }
    return ok;
}

bool row_changes_send(struct row_changes *changes, const struct step *send, struct error *error)
{
    const struct input *input = changes->from->input;
    struct event event;
    arena_reset(&changes->scratch);
    /* Its bytes may be the generator's, which writes the changes too. */
    struct step own = copy_send(&changes->scratch, send);
    if (!event_decode(changes->from->decoder, &own.record, &event, error)) {
        return false;
    }
    changes->key.length = 0;
    event_pack_fields(&changes->key, input, &event, &input->dedup.by);
    uint32_t number = event.class < EVENT_MALFORMED
                          ? interner_find(&changes->keys, buffer_span(&changes->key))
                          : INTERNER_ABSENT;
    if (number != INTERNER_ABSENT) {
        struct held_row *row = &changes->rows.items[number];
        return event.class == EVENT_ACCEPTED
                   ? send_known_row(changes, row, &own, copy_values(changes, &event), error)
                   : send_for_row(changes, row, &own, true, error);
    }
    if (event.class != EVENT_ACCEPTED || changes->rows.count == ROWS_MAX) {
        return plan_state_emit(changes->plan, &own, error);
    }
    struct held_row row = {.changed_ms = GREATER(event.change->stamp.time_ms, 0)};
    number = interner_add(&changes->keys, buffer_span(&changes->key));
    bool ok = change_recent_row(changes, &own, copy_values(changes, &event), error) &&
              send_for_row(changes, &row, &own, false, error);
    LIST_PUSH(changes->rows, row);
    if (own.record.faults == 0 && own.record.marks == 0) {
        struct recent_rows *recent = &changes->recent[own.record.partition];
        recent->rows[recent->count++ % RECENT_ROWS] = number;
    }
    return ok;
}
