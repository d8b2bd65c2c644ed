#include "compare/coverage/pinned_cells.h"

#include "compare/cell_view.h"

struct pins {
    struct interner cells;
    LIST(bool) wrong;
    struct window starts; /* of the first and last windows */
};

static const char *stream_name(const struct comparison *comparison)
{
    return arena_printf(&comparison->analysis->arena, STREAM_PINNED "%s", comparison->metric->name);
}

bool pin_is_set(const struct comparison *comparison)
{
    return comparison->side == SIDE_RESULTS &&
           facts_stream(comparison->analysis->facts, stream_name(comparison)) != NULL;
}

bool pin_write(const struct comparison *comparison, struct record_sink sink, struct error *error)
{
    struct buffer key = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < comparison->cells.count; i++) {
        if (comparison->cells.items[i].closed) {
            struct cell_view cell = cell_at(comparison, i);
            cell_key_pack(&key, cell.key);
            struct record record = {.partition = PARTITION_NONE,
                                    .timestamp_ms = TIME_NONE,
                                    .key = buffer_span(&key),
                                    .value = span_of(cell.state == CELL_RIGHT ? "right" : "wrong")};
            ok = sink.take(sink.context, &record, error);
        }
    }
    buffer_free(&key);
    return ok;
}

static bool take_pin(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct pins *pins = context;
    if (record->key.data != NULL && interner_add(&pins->cells, record->key) == pins->wrong.count) {
        struct unpacker in = unpacker_of(record->key);
        int64_t start_ms = unpack_signed(&in);
        pins->starts =
            (struct window){LESSER(pins->starts.start_ms, start_ms), GREATER(pins->starts.end_ms, start_ms)};
        LIST_PUSH(pins->wrong, span_is(record->value, "wrong"));
    }
    return true;
}

static void set_states(struct comparison *comparison, const struct pins *pins)
{
    struct interner unpinned = {0}; /* the starts of windows that hold events we cannot judge */
    struct buffer key = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        struct compared_cell *compared = &comparison->cells.items[i];
        struct cell_view cell = cell_at(comparison, i);
        cell_key_pack(&key, cell.key);
        uint32_t pin = interner_find(&pins->cells, buffer_span(&key));
        compared->was_wrong = pin < pins->wrong.count && pins->wrong.items[pin];
        if (pin == INTERNER_ABSENT && cell.state != CELL_LEFT_OUT && cell.events > 0) {
            (void)interner_add(&unpinned, INTERNER_KEY(cell.key.window.start_ms));
        }
        /* A query's row has no window to go by: a new one is judged if its own time allows that. */
        if (cell.state != CELL_LEFT_OUT &&
            (pin != INTERNER_ABSENT || cell.events > 0 || comparison->rows == NULL)) {
            compared->state = pin != INTERNER_ABSENT       ? CELL_RIGHT
                              : cell.state == CELL_PARTIAL ? CELL_PARTIAL
                                                           : CELL_OPEN;
        }
    }
    /* A new row with no events behind it is wrong too, where the snapshot holds its whole window. */
    for (uint32_t i = 0; comparison->rows == NULL && i < comparison->cells.count; i++) {
        struct cell_view cell = cell_at(comparison, i);
        if (cell.state == CELL_OPEN && cell.key.window.start_ms >= pins->starts.start_ms &&
            cell.key.window.start_ms <= pins->starts.end_ms &&
            interner_find(&unpinned, INTERNER_KEY(cell.key.window.start_ms)) == INTERNER_ABSENT) {
            comparison->cells.items[i].state = CELL_RIGHT;
        }
    }
    interner_free(&unpinned);
    buffer_free(&key);
}

bool pin_apply(struct comparison *comparison, struct error *error)
{
    if (!pin_is_set(comparison)) {
        return true;
    }
    struct pins pins = {.starts = {INT64_MAX, TIME_NONE}};
    bool ok = packet_read(comparison->analysis->packet, stream_name(comparison),
                          (struct record_sink){take_pin, &pins}, error);
    if (ok) {
        set_states(comparison, &pins);
    }
    interner_free(&pins.cells);
    free(pins.wrong.items);
    return ok;
}
