#include "recompute/cell_table.h"

#include "base/paged_order.h"

enum {
    SLOTS_PER_CELL = 4,
    /* A large table is packed twice as tightly. */
    LARGE_CELLS = 1 << 16
};

void cell_table_init(struct cell_table *table, const struct ledger *ledger, size_t metric)
{
    *table =
        (struct cell_table){.metric = &ledger->contract->metrics[metric], .groups = &ledger->groups[metric]};
    table->pager = table->groups->arena.pager;
    table->finder.grid = table->metric->grid;
    table->distinct.budget_bytes = resources_share(ledger->resources, SHARE_CELLS) / 2;
    table->slot_bits = 4;
    table->slots = pager_new(table->pager, (size_t)1 << table->slot_bits, sizeof *table->slots);
}

void cell_table_free(struct cell_table *table)
{
    window_finder_release(&table->finder);
    pager_free(table->pager, table->slots);
    pager_free(table->pager, table->cells.items);
    pager_free(table->pager, table->totals.items);
    distinct_release(&table->distinct);
}

size_t cell_table_capacity(const struct cell_table *table)
{
    /* The cells get as much as their distinct values. */
    return table->distinct.budget_bytes / (sizeof(struct cell) + sizeof(uint32_t) * 2 * SLOTS_PER_CELL +
                                           table->metric->measure_count * sizeof(struct total));
}

/* Multiplying by the golden ratio spreads one window's groups, which are consecutive, with few collisions. */
static inline uint32_t *probe(const struct cell_table *table, int64_t start_ms, uint32_t group)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    size_t mask = ((size_t)1 << table->slot_bits) - 1;
    size_t at = ((uint64_t)start_ms * golden + group) * golden >> (64 - table->slot_bits);
    for (; table->slots[at] != 0; at = (at + 1) & mask) {
        const struct cell *cell = &table->cells.items[table->slots[at] - 1];
        if (cell->group == group && cell->window.start_ms == start_ms) {
            break;
        }
    }
    return &table->slots[at];
}

uint32_t cell_table_find(const struct cell_table *table, int64_t start_ms, uint32_t group)
{
    return *probe(table, start_ms, group) - 1;
}

static void place_cells(struct cell_table *table, size_t first)
{
    for (size_t i = first; i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[i];
        *probe(table, cell->window.start_ms, cell->group) = (uint32_t)i + 1;
    }
}

static void renew_slots(struct cell_table *table)
{
    pager_free(table->pager, table->slots);
    table->slots = pager_new(table->pager, (size_t)1 << table->slot_bits, sizeof *table->slots);
    place_cells(table, 0);
}

static void add_cell(struct cell_table *table, struct window window, uint32_t group)
{
    if (table->cells.count >= INTERNER_ABSENT / 2) {
        memory_exhausted();
    }
    PAGED_PUSH(table->pager, table->cells, (struct cell){window, group, 0});
    for (size_t i = 0; i < table->metric->measure_count; i++) {
        PAGED_PUSH(table->pager, table->totals, (struct total){0});
    }
    size_t count = table->cells.count;
    table->is_sorted = false;
    if (count * (count < LARGE_CELLS ? SLOTS_PER_CELL : SLOTS_PER_CELL / 2) > (size_t)1 << table->slot_bits) {
        table->slot_bits++;
        renew_slots(table);
    } else {
        place_cells(table, count - 1);
    }
}

uint32_t cell_table_find_or_add(struct cell_table *table, struct window window, uint32_t group)
{
    uint32_t index = cell_table_find(table, window.start_ms, group);
    if (index != INTERNER_ABSENT) {
        return index;
    }
    add_cell(table, window, group);
    return (uint32_t)table->cells.count - 1;
}

ALWAYS_INLINE bool add_value(struct cell_table *table, const struct measure *measure, size_t total,
                             struct decimal value, struct error *error)
{
    if (measure->kind == MEASURE_COUNT_DISTINCT && !decimal_is_null(value)) {
        return distinct_add(&table->distinct, table->totals.items, total, value, error);
    }
    return total_add(&table->totals.items[total], measure->kind, value) ||
           measure_refuse_overflow(table->metric, measure, error);
}

bool cell_table_add(struct cell_table *table, uint32_t cell, const struct ledger_entry *entry,
                    struct error *error)
{
    const struct metric *metric = table->metric;
    table->cells.items[cell].events++;
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (!add_value(table, &metric->measures[i], cell * metric->measure_count + i, entry->values[i],
                       error)) {
            return false;
        }
    }
    return true;
}

bool cell_table_add_rows(struct cell_table *table, const struct ledger_batch *batch, const uint32_t *rows,
                         const uint32_t *cells, size_t count, struct error *error)
{
    size_t width = table->metric->measure_count;
    for (size_t i = 0; i < count; i++) {
        table->cells.items[cells[i]].events++;
    }
    for (size_t measure = 0; measure < width; measure++) {
        for (size_t i = 0; i < count; i++) {
            if (!add_value(table, &table->metric->measures[measure], cells[i] * width + measure,
                           ledger_batch_value(batch, measure, rows[i]), error)) {
                return false;
            }
        }
    }
    return true;
}

uint32_t cell_table_set(struct cell_table *table, const struct cell *cell, const struct total *totals)
{
    size_t width = table->metric->measure_count;
    uint32_t index = cell_table_find_or_add(table, cell->window, cell->group);
    table->cells.items[index].events = cell->events;
    memcpy(&table->totals.items[index * width], totals, width * sizeof *totals);
    return index;
}

bool cell_table_settle(struct cell_table *table, struct error *error)
{
    return distinct_settle(&table->distinct, table->totals.items, error);
}

bool cell_table_add_at(struct cell_table *table, int64_t time_ms, const struct ledger_entry *entry,
                       struct error *error)
{
    window_finder_seek(&table->finder, time_ms);
    for (size_t i = 0; i < table->finder.found.count; i++) {
        if (!cell_table_add(table, cell_table_ensure(table, table->finder.found.items[i], entry->group),
                            entry, error)) {
            return false;
        }
    }
    return true;
}

void cell_table_figures(const struct cell_table *table, uint32_t cell, struct decimal *figures)
{
    for (size_t i = 0; i < table->metric->measure_count; i++) {
        figures[i] = measure_figure(&table->metric->measures[i], &cell_table_totals(table, cell)[i]);
    }
}

static int by_window_and_group(const void *left, const void *right, void *context)
{
    return cell_key_compare(cell_table_key(context, *(const uint32_t *)left),
                            cell_table_key(context, *(const uint32_t *)right));
}

uint32_t *cell_table_order(const struct cell_table *table)
{
    uint32_t *order = memory_new(table->cells.count, sizeof *order);
    for (uint32_t i = 0; i < table->cells.count; i++) {
        order[i] = i;
    }
    if (!table->is_sorted) {
        qsort_r(order, table->cells.count, sizeof *order, by_window_and_group, (void *)table);
    }
    return order;
}

uint32_t *cell_table_sort(struct cell_table *table)
{
    uint32_t *order = cell_table_order(table);
    size_t count = table->cells.count;
    size_t in_place = 0;
    while (in_place < count && order[in_place] == in_place) {
        in_place++;
    }
    table->is_sorted = true;
    if (in_place == count) {
        free(order);
        return NULL;
    }
    table->cells.items = paged_reorder(table->pager, table->cells.items, order, count, sizeof(struct cell));
    table->cells.room = count;
    table->totals.items = paged_reorder(table->pager, table->totals.items, order, count,
                                        table->metric->measure_count * sizeof(struct total));
    table->totals.room = table->totals.count;
    memset(table->recent, 0, sizeof table->recent);
    renew_slots(table);
    return order;
}
