#include "parity/sheet.h"

void window_finder_seek(struct window_finder *finder, int64_t time_ms)
{
    if (time_ms >= finder->from_ms && time_ms < finder->to_ms) {
        return;
    }
    const struct grid *grid = &finder->grid;
    finder->found.count = 0;
    finder->from_ms = grid_floor(grid, time_ms);
    finder->to_ms = grid_next(grid, time_ms);
    for (int64_t start_ms = finder->from_ms;; start_ms = grid_floor(grid, start_ms - 1)) {
        int64_t end_ms = grid_end(grid, start_ms);
        if (end_ms <= time_ms) {
            finder->from_ms = GREATER(finder->from_ms, end_ms);
            return;
        }
        finder->to_ms = LESSER(finder->to_ms, end_ms);
        LIST_PUSH(finder->found, (struct window){start_ms, end_ms});
        if (grid->every_ms == grid->size_ms) {
            return;
        }
    }
}

void sheet_init(struct sheet *sheet, const struct ledger *ledger, size_t metric)
{
    *sheet = (struct sheet){.metric = &ledger->contract->metrics[metric], .groups = &ledger->groups[metric]};
    sheet->finder.grid = sheet->metric->grid;
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->finder.found.items);
    interner_free(&sheet->index);
    free(sheet->cells.items);
    free(sheet->totals.items);
    interner_free(&sheet->distinct);
}

uint32_t sheet_find(const struct sheet *sheet, int64_t start_ms, uint32_t group)
{
    int64_t key[] = {start_ms, group};
    return interner_find(&sheet->index, INTERNER_KEY(key));
}

uint32_t sheet_ensure(struct sheet *sheet, struct window window, uint32_t group)
{
    int64_t key[] = {window.start_ms, group};
    uint32_t index = interner_add(&sheet->index, INTERNER_KEY(key));
    if (index == sheet->cells.count) {
        LIST_PUSH(sheet->cells, (struct cell){window, group, 0});
        for (size_t i = 0; i < sheet->metric->measure_count; i++) {
            LIST_PUSH(sheet->totals, (struct total){0});
        }
    }
    return index;
}

bool sheet_add(struct sheet *sheet, uint32_t cell, const struct entry *entry, struct error *error)
{
    const struct metric *metric = sheet->metric;
    sheet->cells.items[cell].events++;
    for (uint32_t i = 0; i < metric->measure_count; i++) {
        const struct measure *measure = &metric->measures[i];
        if (measure->kind == MEASURE_COUNT_DISTINCT && !decimal_is_null(entry->values[i])) {
            uint32_t key[] = {cell, i, (uint32_t)entry->values[i].units};
            size_t known = interner_count(&sheet->distinct);
            if (interner_add(&sheet->distinct, INTERNER_KEY(key)) != known) {
                continue;
            }
        }
        if (!total_add(&sheet->totals.items[cell * metric->measure_count + i], measure->kind,
                       entry->values[i])) {
            return error_set(error, "overflow: %s of %s needs more than %d exact digits", measure->name,
                             metric->name, DECIMAL_DIGITS_MAX);
        }
    }
    return true;
}

bool sheet_add_at(struct sheet *sheet, int64_t time_ms, const struct entry *entry, struct error *error)
{
    window_finder_seek(&sheet->finder, time_ms);
    for (size_t i = 0; i < sheet->finder.found.count; i++) {
        if (!sheet_add(sheet, sheet_ensure(sheet, sheet->finder.found.items[i], entry->group), entry,
                       error)) {
            return false;
        }
    }
    return true;
}

void sheet_figures(const struct sheet *sheet, uint32_t cell, struct decimal *figures)
{
    for (size_t i = 0; i < sheet->metric->measure_count; i++) {
        figures[i] = total_figure(&sheet_totals(sheet, cell)[i], sheet->metric->measures[i].kind);
    }
}

int sheet_compare_groups(struct span a, struct span b)
{
    struct unpacker left = unpacker_of(a);
    struct unpacker right = unpacker_of(b);
    int order = 0;
    while (order == 0 && unpacker_more(&left) && unpacker_more(&right)) {
        struct span x = unpack_span(&left);
        struct span y = unpack_span(&right);
        order = x.data == NULL || y.data == NULL ? (x.data != NULL) - (y.data != NULL) : span_compare(x, y);
    }
    return order;
}

static int by_window_and_group(const void *left, const void *right, void *context)
{
    const struct sheet *sheet = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = ORDER(sheet->cells.items[a].window.start_ms, sheet->cells.items[b].window.start_ms);
    return order != 0 ? order : sheet_compare_groups(sheet_group(sheet, a), sheet_group(sheet, b));
}

uint32_t *sheet_order(const struct sheet *sheet)
{
    uint32_t *order = memory_new(sheet->cells.count, sizeof *order);
    for (uint32_t i = 0; i < sheet->cells.count; i++) {
        order[i] = i;
    }
    qsort_r(order, sheet->cells.count, sizeof *order, by_window_and_group, (void *)sheet);
    return order;
}

bool sheet_samples(struct span group, int64_t sample_ppm)
{
    /* A metric with no groups has nothing to sample by. */
    return group.length == 0 || (int64_t)(span_hash(group) % 1000000) < sample_ppm;
}
