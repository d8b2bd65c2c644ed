#include "reference/window_store.h"

#include "reference/accumulator.h"
#include "reference/windowing.h"
#include "results/result_row.h"
#include "spec/result_layout.h"
#include "wire/json/write.h"

/* Partitions are read in turns, each at its own place in time. */
enum {
    PANES_REMEMBERED = 8
};

struct stored_window {
    struct interval span;
    enum row_status status;
    LIST(uint32_t) cells;
};

struct stored_cell_key {
    uint32_t window;
    uint32_t group;
};

struct stored_cell {
    struct stored_cell_key key;
    int64_t events;
    int64_t version;
    bool dirty;
    bool visible;  /* its last record was a row */
    bool invented; /* by the false_zero defect */
    struct accumulator *accumulators;
};

/* A range of time whose events all go to the same windows. */
struct pane {
    struct interval span;
    LIST(uint32_t) windows;
};

struct window_store {
    const struct contract *contract;
    const struct metric *metric;
    const struct reference_watermark *watermark;
    bool invents_zeros;
    bool waits_for_idle;      /* it loses no event until every partition has passed the window */
    int64_t closes_after_ms;  /* from a window's end */
    int64_t refuses_after_ms; /* INT64_MAX for never */
    struct interner window_starts, groups, cell_keys;
    LIST(struct stored_window) windows;
    LIST(struct stored_cell) cells;
    LIST(uint32_t) unfinished; /* windows that are not final */
    LIST(uint32_t) dirty;
    int64_t next_close_ms; /* nothing changes until the watermark is here... */
    int64_t next_final_ms; /* ...or every partition is here */
    struct pane panes[PANES_REMEMBERED];
    size_t panes_made;
    struct windowing windowing;
    struct accumulator_store shared;
    struct buffer key, row;
    struct arena arena;
};

struct window_store *window_store_new(const struct contract *contract, const struct metric *metric,
                                      enum defect defect, const struct reference_watermark *watermark)
{
    struct window_store *store = memory_new(1, sizeof *store);
    int64_t allowed_ms = metric->lateness.allowed_ms / (defect == DEFECT_HALF_LATENESS ? 2 : 1);
    bool drops = defect == DEFECT_HALF_LATENESS || defect == DEFECT_DROP_LATE;
    *store = (struct window_store){
        .contract = contract,
        .metric = metric,
        .watermark = watermark,
        .invents_zeros = defect == DEFECT_FALSE_ZERO,
        .waits_for_idle = !drops && metric->lateness.policy != LATENESS_SIDE_OUTPUT,
        .closes_after_ms = allowed_ms,
        .refuses_after_ms = drops ? allowed_ms : lateness_limit_ms(&metric->lateness),
        .next_close_ms = INT64_MAX,
        .next_final_ms = INT64_MAX,
        .shared.retracts = metric->input->dedup.by.count > 0 && metric->input->dedup.keep != KEEP_FIRST,
    };
    return store;
}

void window_store_free(struct window_store *store)
{
    if (store == NULL) {
        return;
    }
    for (size_t i = 0; i < store->cells.count; i++) {
        for (size_t j = 0; j < store->metric->measure_count; j++) {
            free(store->cells.items[i].accumulators[j].inputs.items);
        }
    }
    for (size_t i = 0; i < store->windows.count; i++) {
        free(store->windows.items[i].cells.items);
    }
    for (size_t i = 0; i < PANES_REMEMBERED; i++) {
        free(store->panes[i].windows.items);
    }
    interner_free(&store->window_starts);
    interner_free(&store->groups);
    interner_free(&store->cell_keys);
    free(store->windows.items);
    free(store->cells.items);
    free(store->unfinished.items);
    free(store->dirty.items);
    free(store->windowing.windows.items);
    accumulator_store_free(&store->shared);
    buffer_free(&store->key);
    buffer_free(&store->row);
    arena_free(&store->arena);
    free(store);
}

static uint32_t window_number(struct window_store *store, struct interval span)
{
    uint32_t number = interner_add(&store->window_starts, INTERNER_KEY(span.start_ms));
    if (number == store->windows.count) {
        LIST_PUSH(store->windows, (struct stored_window){span, STATUS_PROVISIONAL});
        LIST_PUSH(store->unfinished, number);
        store->next_close_ms = LESSER(store->next_close_ms, span.end_ms + store->closes_after_ms);
    }
    return number;
}

static const struct pane *pane_at(struct window_store *store, int64_t time_ms)
{
    for (size_t i = 0; i < PANES_REMEMBERED; i++) {
        if (store->panes[i].span.start_ms <= time_ms && time_ms < store->panes[i].span.end_ms) {
            return &store->panes[i];
        }
    }
    struct pane *pane = &store->panes[store->panes_made++ % PANES_REMEMBERED];
    windowing_find(&store->windowing, &store->metric->grid, time_ms);
    pane->span = store->windowing.valid;
    pane->windows.count = 0;
    for (size_t i = 0; i < store->windowing.windows.count; i++) {
        LIST_PUSH(pane->windows, window_number(store, store->windowing.windows.items[i]));
    }
    return pane;
}

static void touch(struct window_store *store, uint32_t number)
{
    if (!store->cells.items[number].dirty) {
        store->cells.items[number].dirty = true;
        LIST_PUSH(store->dirty, number);
    }
}

static uint32_t cell_number(struct window_store *store, struct stored_cell_key key)
{
    uint32_t number = interner_add(&store->cell_keys, INTERNER_KEY(key));
    if (number == store->cells.count) {
        LIST_PUSH(store->cells, (struct stored_cell){key, .accumulators = arena_new(
                                                              &store->arena, store->metric->measure_count,
                                                              sizeof(struct accumulator))});
        LIST_PUSH(store->windows.items[key.window].cells, number);
    }
    return number;
}

static bool overflow(const struct window_store *store, size_t measure, struct error *error)
{
    return error_set(error, "overflow: %s of %s is past the limit of %d exact digits",
                     store->metric->measures[measure].name, store->metric->name, DECIMAL_DIGITS_MAX);
}

bool window_store_pack_input(const struct window_store *store, struct buffer *out, const struct event *event,
                             int64_t time_ms, struct error *error)
{
    pack_signed(out, time_ms);
    event_pack_fields(out, store->metric->input, event, &store->metric->group_by);
    for (size_t i = 0; i < store->metric->measure_count; i++) {
        if (!accumulator_pack_input(out, store->metric->input, &store->metric->measures[i], event)) {
            return overflow(store, i, error);
        }
    }
    return true;
}

static bool is_refusing(const struct window_store *store, const struct stored_window *window,
                        const struct reference_watermark *watermark)
{
    int64_t watermark_ms = store->waits_for_idle ? watermark->complete_ms : watermark->time_ms;
    return watermark_ms != TIME_NONE && watermark_ms - window->span.end_ms >= store->refuses_after_ms;
}

static bool apply_to_cell(struct window_store *store, uint32_t number, struct unpacker in, int sign,
                          struct error *error)
{
    struct stored_cell *cell = &store->cells.items[number];
    cell->events += sign;
    cell->invented = false;
    touch(store, number);
    for (size_t i = 0; i < store->metric->measure_count; i++) {
        if (!accumulator_apply(&cell->accumulators[i], (uint64_t)number * MEASURES_MAX + i, &store->shared,
                               &store->metric->measures[i], &in, sign)) {
            return overflow(store, i, error);
        }
    }
    return true;
}

static bool apply(struct window_store *store, struct span input, int sign,
                  const struct reference_watermark *then, bool *refused, struct error *error)
{
    struct unpacker in = unpacker_of(input);
    const struct pane *pane = pane_at(store, unpack_signed(&in));
    const char *group_begin = in.at;
    for (size_t i = 0; i < store->metric->group_by.count; i++) {
        (void)unpack_span(&in);
    }
    uint32_t group = interner_add(&store->groups, span_between(group_begin, in.at));
    for (size_t i = 0; i < pane->windows.count; i++) {
        struct stored_cell_key key = {pane->windows.items[i], group};
        const struct stored_window *window = &store->windows.items[key.window];
        if (sign < 0 && is_refusing(store, window, then)) {
            continue;
        }
        if (is_refusing(store, window, store->watermark)) {
            *refused = true;
        } else if (!apply_to_cell(store, cell_number(store, key), in, sign, error)) {
            return false;
        }
    }
    return true;
}

bool window_store_add(struct window_store *store, struct span input, bool *refused, struct error *error)
{
    return apply(store, input, 1, NULL, refused, error);
}

bool window_store_retract(struct window_store *store, struct span input,
                          const struct reference_watermark *then, bool *refused, struct error *error)
{
    return apply(store, input, -1, then, refused, error);
}

static void set_status(struct window_store *store, uint32_t number, enum row_status status)
{
    struct stored_window *window = &store->windows.items[number];
    if (status == STATUS_STALE && store->invents_zeros) {
        for (uint32_t group = 0; group < interner_count(&store->groups); group++) {
            uint32_t cell = cell_number(store, (struct stored_cell_key){number, group});
            store->cells.items[cell].invented = store->cells.items[cell].events == 0;
        }
    }
    window->status = status;
    for (size_t i = 0; i < window->cells.count; i++) {
        touch(store, window->cells.items[i]);
    }
}

void window_store_advance(struct window_store *store)
{
    const struct reference_watermark *watermark = store->watermark;
    if (watermark->time_ms < store->next_close_ms && watermark->complete_ms < store->next_final_ms) {
        return;
    }
    size_t kept = 0;
    store->next_close_ms = store->next_final_ms = INT64_MAX;
    for (size_t i = 0; i < store->unfinished.count; i++) {
        uint32_t number = store->unfinished.items[i];
        int64_t close_ms = store->windows.items[number].span.end_ms + store->closes_after_ms;
        enum row_status status = watermark->complete_ms >= close_ms ? STATUS_FINAL
                                 : watermark->time_ms >= close_ms   ? STATUS_STALE
                                                                    : STATUS_PROVISIONAL;
        if (status != store->windows.items[number].status) {
            set_status(store, number, status);
        }
        if (status != STATUS_FINAL) {
            int64_t *next_ms = status == STATUS_STALE ? &store->next_final_ms : &store->next_close_ms;
            *next_ms = LESSER(*next_ms, close_ms);
            store->unfinished.items[kept++] = number;
        }
    }
    store->unfinished.count = kept;
}

static const char *own_column(const struct window_store *store, const char *escaped)
{
    return layout_own_column(store->metric, escaped);
}

/* Leaves the object open. */
static void write_identity(struct buffer *out, const struct window_store *store,
                           const struct stored_cell *cell)
{
    struct unpacker in = unpacker_of(interner_key(&store->groups, cell->key.group));
    out->length = 0;
    buffer_add_char(out, '{');
    json_put_text(out, own_column(store, "_metric"), store->metric->name);
    json_put_time(out, "window_start", store->windows.items[cell->key.window].span.start_ms);
    for (size_t i = 0; i < store->metric->group_by.count; i++) {
        const struct field *field = &store->metric->input->fields[store->metric->group_by.items[i]];
        struct span text = unpack_span(&in);
        if (text.data != NULL && (field_is_numeric(field) || field->type == FIELD_BOOLEAN)) {
            json_put(out, field->path);
            buffer_add(out, text);
        } else {
            json_put_span(out, field->path, text);
        }
    }
}

static struct span write_row(struct window_store *store, const struct stored_cell *cell)
{
    const struct stored_window *window = &store->windows.items[cell->key.window];
    struct buffer *out = &store->row;
    write_identity(out, store, cell);
    json_put_time(out, "window_end", window->span.end_ms);
    for (size_t i = 0; i < store->metric->measure_count; i++) {
        const struct measure *measure = &store->metric->measures[i];
        json_put(out, measure->name);
        decimal_write(out, cell->invented && measure->kind == MEASURE_SUM
                               ? decimal_of(0)
                               : accumulator_result(&cell->accumulators[i], measure));
    }
    json_put_text(out, own_column(store, "_status"),
                  row_status_names[cell->invented ? STATUS_FINAL : window->status]);
    json_put_integer(out, own_column(store, "_version"), cell->version);
    buffer_add_char(out, '}');
    return buffer_span(out);
}

bool window_store_publish(struct window_store *store, struct record_sink sink, struct error *error)
{
    for (size_t i = 0; i < store->dirty.count; i++) {
        struct stored_cell *cell = &store->cells.items[store->dirty.items[i]];
        bool was_visible = cell->visible;
        cell->dirty = false;
        cell->visible = cell->events > 0 || cell->invented;
        if (!cell->visible && !was_visible) {
            continue;
        }
        cell->version++;
        write_identity(&store->key, store, cell);
        buffer_add_char(&store->key, '}');
        struct record record = {PARTITION_NONE, .timestamp_ms = TIME_NONE, .key = buffer_span(&store->key),
                                .value = cell->visible ? write_row(store, cell) : (struct span){0}};
        if (!sink.take(sink.context, &record, error)) {
            return false;
        }
    }
    store->dirty.count = 0;
    return true;
}
